/* Conjugate gradients on a sparse matrix in compressed rows: a random graph's Laplacian, shifted.
   Check: it recovers the solution from which the right-hand side was made. */
#include "bench.h"

enum { N = 2048, NEIGHBOURS = 7, ITERATIONS = 12 };

static u32 row_start[N + 1], columns[N * (NEIGHBOURS + 1)];
static double values[N * (NEIGHBOURS + 1)], solution[N], x[N], residual[N], direction[N], product[N];

static void multiply(const double *in, double *out) {
    for (u64 row = 0; row < N; row++) {
        double sum = 0;
        for (u64 at = row_start[row]; at < row_start[row + 1]; at++)
            sum += values[at] * in[columns[at]];
        out[row] = sum;
    }
}

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Starts from x = 0, with the right-hand side in `residual`. */
static void solve(void) {
    double previous = 1, norm = dot(residual, residual);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (int i = 0; i < N; i++)
            direction[i] = residual[i] + norm / previous * direction[i];
        multiply(direction, product);
        double step = norm / dot(direction, product);
        previous = norm, norm = 0;
        for (int i = 0; i < N; i++) {
            x[i] += step * direction[i];
            residual[i] -= step * product[i];
            norm += residual[i] * residual[i];
        }
    }
}

/* Row i's neighbours are i ^ mask, and whether an edge exists depends on both ends alike: symmetry. */
static void make_problem(void) {
    static const u32 masks[NEIGHBOURS] = {1, 38, 201, 467, 770, 1180, 1893};
    u64 seed = SEED, at = 0;
    for (u64 row = 0; row < N; row++) {
#pragma GCC unroll 7
        for (int k = 0; k < NEIGHBOURS; k++)
            if (hash(row * (row ^ masks[k]), 2))
                columns[at] = row ^ masks[k], values[at++] = -1;
        columns[at] = row, values[at] = 3 + (i64)(at - row_start[row]);
        row_start[row + 1] = ++at;
        solution[row] = uniform(&seed);
    }
    multiply(solution, residual);
}

int main(void) {
    u64 found = 0;
    make_problem();
    solve();
    for (int i = 0; i < N; i++)
        found += close_to(x[i], solution[i], 1e-4);
    return report("unknowns found", found, found == N);
}
