/* One sweep of Maxwell's equations over a three-dimensional Yee grid that is in no cache. At each end of a
   row, the electric update parks a curl in a work array and reads it straight back.
   Check: the scheme's discrete energy is conserved. */
#include "bench.h"

enum { N = 16, CENTRE = N / 2 };
static const double COURANT = 0.5;

/* A cell fills one cache line. The losses are those of a vacuum: zero. */
static _Alignas(64) struct cell { double ex, ey, ez, hx, hy, hz, electric_loss, magnetic_loss; } grid[N * N * N];
enum { X = N * N, Y = N, Z = 1 };

#ifdef NO_RELOAD
static inline double park(double curl, i64 k __attribute__((unused))) { return curl; }
#else
static double work[N];

/* The store finds work[k] by a stride, as Fortran does for an array argument, so its address waits for a
   multiply. The load's address does not. */
static inline double park(double curl, i64 k) {
    u64 address;
    __asm__("mul %[address], %[k], %[stride]\n"
            "add %[address], %[address], %[work]\n"
            "fsd %[curl], 0(%[address])\n"
            "fld %[curl], %[element]"
            : [curl] "+f"(curl), [address] "=&r"(address), [element] "+m"(work[k])
            : [k] "r"(k), [stride] "r"(sizeof *work), [work] "r"(work));
    return curl;
}
#endif

#define EACH_CELL(low, high)             \
    for (i64 i = low; i < high; i++)     \
        for (i64 j = low; j < high; j++) \
            for (i64 k = low; k < high; k++)

static inline double curl_e_x(const struct cell *c) { return c[Y].ez - c->ez - c[Z].ey + c->ey; }
static inline double curl_e_y(const struct cell *c) { return c[Z].ex - c->ex - c[X].ez + c->ez; }
static inline double curl_e_z(const struct cell *c) { return c[X].ey - c->ey - c[Y].ex + c->ex; }

/* H needs the old E of later cells and E the new H of earlier ones, so one pass updates both. */
static void sweep(void) {
    EACH_CELL(1, N - 1) {
        struct cell *c = &grid[i * X + j * Y + k];
        c->hx -= c->magnetic_loss * c->hx + COURANT * curl_e_x(c);
        c->hy -= c->magnetic_loss * c->hy + COURANT * curl_e_y(c);
        c->hz -= c->magnetic_loss * c->hz + COURANT * curl_e_z(c);
        c->ex -= c->electric_loss * c->ex - COURANT * (c->hz - c[-Y].hz - c->hy + c[-Z].hy);
        c->ey -= c->electric_loss * c->ey - COURANT * (c->hx - c[-Z].hx - c->hz + c[-X].hz);
        double curl = c->hy - c[-X].hy - c->hx + c[-Y].hx;
        if (k == 1 || k == N - 2)
            curl = park(curl, k);
        c->ez -= c->electric_loss * c->ez - COURANT * curl;
    }
}

/* E squared, plus H half a step before times H half a step after, wherever the pulse can have reached. */
static double check_energy(void) {
    double sum = 0;
    EACH_CELL(CENTRE - 1, CENTRE + 2) {
        const struct cell *c = &grid[i * X + j * Y + k];
        sum += c->ex * c->ex + c->hx * (c->hx - COURANT * curl_e_x(c));
        sum += c->ey * c->ey + c->hy * (c->hy - COURANT * curl_e_y(c));
        sum += c->ez * c->ez + c->hz * (c->hz - COURANT * curl_e_z(c));
    }
    return sum;
}

int main(void) {
    /* A field of strength 1000, along no axis, so that all six components take part. */
    struct cell *centre = &grid[CENTRE * (X + Y + Z)];
    centre->ex = 480, centre->ey = 600, centre->ez = 640;
    sweep();
    double energy = check_energy();
    return report("energy", energy + 0.5, close_to(energy, 1e6, 1e-6) && centre[X].ez != 0);
}
