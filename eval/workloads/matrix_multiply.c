/* Dense matrix multiplication, two rows by two columns at a time.
   Check: Freivalds' test, that A(Bv) equals Cv for a random v. */
#include "bench.h"

enum { N = 88 };

typedef double matrix[N][N];
static matrix a, b, c;

static void multiply(void) {
    for (int i = 0; i < N; i += 2)
        for (int j = 0; j < N; j += 2) {
            double c00 = 0, c01 = 0, c10 = 0, c11 = 0;
            for (int k = 0; k < N; k++) {
                c00 += a[i][k] * b[k][j], c01 += a[i][k] * b[k][j + 1];
                c10 += a[i + 1][k] * b[k][j], c11 += a[i + 1][k] * b[k][j + 1];
            }
            c[i][j] = c00, c[i][j + 1] = c01, c[i + 1][j] = c10, c[i + 1][j + 1] = c11;
        }
}

/* Small whole numbers, so that every sum is exact. */
static void make_row(double *row, u64 *seed) {
    u64 state = *seed;
#pragma GCC unroll 8
    for (int i = 0; i < N; i++)
        row[i] = (int)(random32(&state) >> 24);
    *seed = state;
}

static void check_apply(matrix m, const double *in, double *out) {
    for (int i = 0; i < N; i++) {
        double sum = 0;
#pragma GCC unroll 8
        for (int j = 0; j < N; j++)
            sum += m[i][j] * in[j];
        out[i] = sum;
    }
}

int main(void) {
    static double v[N], bv[N], abv[N], cv[N];
    u64 seed = SEED;
    int right = 1;
    for (int i = 0; i < N; i++)
        make_row(a[i], &seed), make_row(b[i], &seed);
    multiply();
    make_row(v, &seed);
    check_apply(b, v, bv), check_apply(a, bv, abv), check_apply(c, v, cv);
    for (int i = 0; i < N; i++)
        right &= abv[i] == cv[i];
    return report("first element", c[0][0], right);
}
