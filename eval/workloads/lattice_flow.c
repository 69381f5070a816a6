/* Fluid flow by the lattice Boltzmann method (D2Q9): each cell collides, then streams to nine places.
   Check: a jet keeps its mass and momentum while it spreads. */
#include "bench.h"

enum { WIDTH = 80, HEIGHT = 56, DIRECTIONS = 9, STEPS = 5, JET_X = WIDTH / 2, JET_Y = HEIGHT / 2 };
static const double RELAXATION = 1.2;
static const int dx[DIRECTIONS] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[DIRECTIONS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const double weight[DIRECTIONS] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

/* Populations are stored less those of the fluid at rest. Every step is kept, as for an adjoint solver. */
typedef double lattice[HEIGHT][WIDTH][DIRECTIONS];
static lattice history[STEPS + 1];

struct moments { double excess_mass, x, y; };

static inline struct moments moments(const double *f) {
    double east = f[1] + f[5] + f[8], west = f[3] + f[6] + f[7];
    return (struct moments){east + west + f[0] + f[2] + f[4], east - west, f[2] + f[5] + f[6] - f[4] - f[7] - f[8]};
}

static void collide_and_stream(lattice from, lattice to) {
    for (i64 y = 1; y < HEIGHT - 1; y++)
        for (i64 x = 1; x < WIDTH - 1; x++) {
            const double *f = from[y][x];
            struct moments m = moments(f);
            double per_density = 1 / (1 + m.excess_mass);
            double isotropic = m.excess_mass - 1.5 * (m.x * m.x + m.y * m.y) * per_density;
#pragma GCC unroll 9
            for (int d = 0; d < DIRECTIONS; d++) {
                double along = dx[d] * m.x + dy[d] * m.y;
                double equilibrium = weight[d] * (isotropic + along * (3 + 4.5 * along * per_density));
                to[y + dy[d]][x + dx[d]][d] = f[d] + RELAXATION * (equilibrium - f[d]);
            }
        }
}

int main(void) {
    history[0][JET_Y][JET_X][1] = 0.05, history[0][JET_Y][JET_X][5] = 0.02;
    for (int step = 0; step < STEPS; step++)
        collide_and_stream(history[step], history[step + 1]);

    struct moments total = {0, 0, 0};
    u64 moving = 0;
    for (int y = JET_Y - STEPS; y <= JET_Y + STEPS; y++)
        for (int x = JET_X - STEPS; x <= JET_X + STEPS; x++) {
            struct moments m = moments(history[STEPS][y][x]);
            total.excess_mass += m.excess_mass, total.x += m.x, total.y += m.y;
            moving += m.x != 0 || m.y != 0;
        }
    int conserved = close_to(total.excess_mass, 0.07, 1e-12) && close_to(total.x, 0.07, 1e-12) && close_to(total.y, 0.02, 1e-12);
    return report("cells in motion", moving, conserved && moving > 4 * STEPS * STEPS);
}
