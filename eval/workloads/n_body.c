/* Gravity between every pair of bodies, integrated by leapfrog: a square root and a division a pair.
   Check: the bodies gain kinetic energy, and the total energy stays as it was. */
#include "bench.h"

enum { BODIES = 64, STEPS = 32 };
static const double STEP = 0.002, SOFTENING = 0.02;

static struct body { double x, y, z, vx, vy, vz, mass; } bodies[BODIES];

static inline double distance_squared(double x, double y, double z) { return SOFTENING + x * x + y * y + z * z; }

static void kick(void) {
    for (struct body *a = bodies; a < bodies + BODIES; a++)
        for (struct body *b = a + 1; b < bodies + BODIES; b++) {
            double x = b->x - a->x, y = b->y - a->y, z = b->z - a->z, square = distance_squared(x, y, z);
            double pull = STEP / (square * __builtin_sqrt(square)), on_a = pull * b->mass, on_b = pull * a->mass;
            a->vx += x * on_a, a->vy += y * on_a, a->vz += z * on_a;
            b->vx -= x * on_b, b->vy -= y * on_b, b->vz -= z * on_b;
        }
}

static void drift(double time) {
    for (struct body *a = bodies; a < bodies + BODIES; a++)
        a->x += time * a->vx, a->y += time * a->vy, a->z += time * a->vz;
}

static double check_kinetic(void) {
    double sum = 0;
    for (const struct body *a = bodies; a < bodies + BODIES; a++)
        sum += a->mass * (a->vx * a->vx + a->vy * a->vy + a->vz * a->vz) / 2;
    return sum;
}

static double check_potential(void) {
    double sum = 0;
    for (const struct body *a = bodies; a < bodies + BODIES; a++)
        for (const struct body *b = a + 1; b < bodies + BODIES; b++)
            sum -= a->mass * b->mass / __builtin_sqrt(distance_squared(b->x - a->x, b->y - a->y, b->z - a->z));
    return sum;
}

int main(void) {
    u64 seed = SEED;
    for (struct body *a = bodies; a < bodies + BODIES; a++)
        a->x = uniform(&seed), a->y = uniform(&seed), a->z = uniform(&seed), a->mass = 0.5 + uniform(&seed);
    double at_rest = check_potential();
    for (int step = 0; step < STEPS; step++) {
        drift(STEP / 2);
        kick();
        drift(STEP / 2);
    }
    double kinetic = check_kinetic();
    return report("kinetic energy", kinetic, kinetic > 1 && close_to(kinetic + check_potential(), at_rest, kinetic / 1000));
}
