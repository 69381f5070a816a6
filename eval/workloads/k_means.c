/* Lloyd's k-means clustering. It compares with C's `isless`, which must raise no flag on a NaN;
   RISC-V has no such instruction, so the compiler saves and restores the flags around each compare.
   Check: it recovers the clusters from which the points were drawn. */
#include "bench.h"

enum { POINTS = 480, DIMENSIONS = 12, CLUSTERS = 12, ROUNDS = 4 };

static double points[POINTS][DIMENSIONS], centres[CLUSTERS][DIMENSIONS], sums[CLUSTERS][DIMENSIONS];
static u64 cluster_of[POINTS], members[CLUSTERS];

static u64 nearest(const double *point) {
    u64 best = 0;
    double least = __builtin_inf();
    for (u64 c = 0; c < CLUSTERS; c++) {
        double square = 0;
        for (int d = 0; d < DIMENSIONS; d++)
            square += (point[d] - centres[c][d]) * (point[d] - centres[c][d]);
        if (__builtin_isless(square, least))
            least = square, best = c;
    }
    return best;
}

static void refine(void) {
    for (int p = 0; p < POINTS; p++) {
        u64 c = cluster_of[p] = nearest(points[p]);
        members[c]++;
        for (int d = 0; d < DIMENSIONS; d++)
            sums[c][d] += points[p][d];
    }
    for (int c = 0; c < CLUSTERS; members[c++] = 0)
        for (int d = 0; d < DIMENSIONS; d++)
            centres[c][d] = sums[c][d] / members[c], sums[c][d] = 0;
}

int main(void) {
    static u64 drawn_from[POINTS];
    u64 seed = SEED, recovered = 0;
    /* Cluster c lies along axis c, and its first point is the first guess at its centre. */
    for (u64 p = 0; p < POINTS; p++) {
        u64 c = drawn_from[p] = p < CLUSTERS ? p : below(&seed, CLUSTERS);
        for (int d = 0; d < DIMENSIONS; d++)
            points[p][d] = uniform(&seed);
        points[p][c] += 1.5;
        for (int d = 0; p < CLUSTERS && d < DIMENSIONS; d++)
            centres[c][d] = points[p][d];
    }
    for (int round = 0; round < ROUNDS; round++)
        refine();
    for (int p = 0; p < POINTS; p++)
        recovered += cluster_of[p] == drawn_from[p];
    return report("points recovered", recovered, recovered == POINTS);
}
