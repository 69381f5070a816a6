/* A video encoder's full search for motion vectors, by sums of absolute differences that stop early.
   Check: it finds the motion with which each block was made, despite added noise. */
#include "bench.h"

enum { BLOCK = 16, ACROSS = 4, DOWN = 2, RANGE = 8, PITCH = 1920 };
enum { WIDTH = ACROSS * BLOCK + 2 * RANGE, HEIGHT = DOWN * BLOCK + 2 * RANGE };

/* The searched area is a corner of two full-width frames. */
static u8 previous[HEIGHT][PITCH], current[HEIGHT][PITCH];
static struct vector { int x, y; } motion[DOWN][ACROSS];

static int difference(const u8 *a, const u8 *b, int limit) {
    int sum = 0;
    for (int y = 0; y < BLOCK && sum < limit; y++, a += PITCH, b += PITCH)
#pragma GCC unroll 16
        for (int x = 0; x < BLOCK; x++)
            sum += __builtin_abs(a[x] - b[x]);
    return sum;
}

static struct vector search(int left, int top) {
    struct vector best = {0, 0};
    int least = 255 * BLOCK * BLOCK;
    for (int y = -RANGE; y <= RANGE; y++)
        for (int x = -RANGE; x <= RANGE; x++) {
            int cost = difference(&current[top][left], &previous[top + y][left + x], least);
            if (cost < least)
                least = cost, best = (struct vector){x, y};
        }
    return best;
}

static void make_frames(void) {
    u64 seed = SEED;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0, shade = 100; x < WIDTH; x++)
            previous[y][x] = shade = (shade + below(&seed, 240)) / 2;
    for (int row = 0; row < DOWN; row++)
        for (int column = 0; column < ACROSS; column++) {
            struct vector *v = &motion[row][column];
            v->x = below(&seed, 2 * RANGE + 1) - RANGE, v->y = below(&seed, 2 * RANGE + 1) - RANGE;
            for (int y = RANGE + row * BLOCK; y < RANGE + (row + 1) * BLOCK; y++)
                for (int x = RANGE + column * BLOCK; x < RANGE + (column + 1) * BLOCK; x++)
                    current[y][x] = previous[y + v->y][x + v->x] + below(&seed, 8);
        }
}

int main(void) {
    u64 found = 0;
    make_frames();
    for (int row = 0; row < DOWN; row++)
        for (int column = 0; column < ACROSS; column++) {
            struct vector v = search(RANGE + column * BLOCK, RANGE + row * BLOCK);
            found += v.x == motion[row][column].x && v.y == motion[row][column].y;
        }
    return report("motion vectors found", found, found == ACROSS * DOWN);
}
