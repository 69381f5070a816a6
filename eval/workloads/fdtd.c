/* Maxwell's equations by finite differences in the time domain: a pulse on a three-dimensional Yee grid.
   Check: the scheme's discrete energy is conserved while the pulse spreads. */
#include "bench.h"

enum { N = 24, CENTRE = N / 2, STEPS = 3 };
static const double COURANT = 0.5;

typedef double field[N][N][N];
static field ex, ey, ez, hx, hy, hz;

#define EACH_CELL(low, high)             \
    for (i64 i = low; i < high; i++)     \
        for (i64 j = low; j < high; j++) \
            for (i64 k = low; k < high; k++)

static inline double curl_e_x(i64 i, i64 j, i64 k) { return ez[i][j + 1][k] - ez[i][j][k] - ey[i][j][k + 1] + ey[i][j][k]; }
static inline double curl_e_y(i64 i, i64 j, i64 k) { return ex[i][j][k + 1] - ex[i][j][k] - ez[i + 1][j][k] + ez[i][j][k]; }
static inline double curl_e_z(i64 i, i64 j, i64 k) { return ey[i + 1][j][k] - ey[i][j][k] - ex[i][j + 1][k] + ex[i][j][k]; }

static void update_magnetic(void) {
    EACH_CELL(1, N - 1) {
        hx[i][j][k] -= COURANT * curl_e_x(i, j, k);
        hy[i][j][k] -= COURANT * curl_e_y(i, j, k);
        hz[i][j][k] -= COURANT * curl_e_z(i, j, k);
    }
}

static void update_electric(void) {
    EACH_CELL(1, N - 1) {
        ex[i][j][k] += COURANT * (hz[i][j][k] - hz[i][j - 1][k] - hy[i][j][k] + hy[i][j][k - 1]);
        ey[i][j][k] += COURANT * (hx[i][j][k] - hx[i][j][k - 1] - hz[i][j][k] + hz[i - 1][j][k]);
        ez[i][j][k] += COURANT * (hy[i][j][k] - hy[i - 1][j][k] - hx[i][j][k] + hx[i][j - 1][k]);
    }
}

/* E squared, plus H half a step before times H half a step after, wherever the pulse can have reached. */
static double check_energy(void) {
    double sum = 0;
    EACH_CELL(CENTRE - STEPS, CENTRE + STEPS + 1) {
        sum += ex[i][j][k] * ex[i][j][k] + hx[i][j][k] * (hx[i][j][k] - COURANT * curl_e_x(i, j, k));
        sum += ey[i][j][k] * ey[i][j][k] + hy[i][j][k] * (hy[i][j][k] - COURANT * curl_e_y(i, j, k));
        sum += ez[i][j][k] * ez[i][j][k] + hz[i][j][k] * (hz[i][j][k] - COURANT * curl_e_z(i, j, k));
    }
    return sum;
}

int main(void) {
    /* A field of strength 1000, along no axis, so that all six components take part. */
    ex[CENTRE][CENTRE][CENTRE] = 480, ey[CENTRE][CENTRE][CENTRE] = 600, ez[CENTRE][CENTRE][CENTRE] = 640;
    for (int step = 0; step < STEPS; step++) {
        update_magnetic();
        update_electric();
    }
    double energy = check_energy();
    return report("energy", energy + 0.5, close_to(energy, 1e6, 1e-6) && ez[CENTRE + STEPS][CENTRE][CENTRE] != 0);
}
