/* Paints discs into a 4 MB frame buffer, back to front and span by span: long bursts of stores.
   Check: sampled pixels have the colour of the last disc that covers them. */
#include "bench.h"

enum { WIDTH = 1280, HEIGHT = 800, DISCS = 60, MAX_RADIUS = 100, SAMPLES = 200 };

static u32 frame[HEIGHT][WIDTH];
static struct disc { i64 x, y, radius; } discs[DISCS];

static void fill_span(u32 *pixel, const u32 *last, u32 colour) {
    while (pixel <= last)
        *pixel++ = colour;
}

static void paint(const struct disc *disc, u32 colour) {
    for (i64 dy = 0, dx = disc->radius; dy <= disc->radius; dy++) {
        while (dx * dx + dy * dy > disc->radius * disc->radius)
            dx--;
        u32 *under = &frame[disc->y + dy][disc->x], *over = &frame[disc->y - dy][disc->x];
        fill_span(under - dx, under + dx, colour);
        fill_span(over - dx, over + dx, colour);
    }
}

static u32 check_colour(i64 x, i64 y) {
    for (u32 colour = DISCS; colour; colour--) {
        const struct disc *disc = &discs[colour - 1];
        if ((x - disc->x) * (x - disc->x) + (y - disc->y) * (y - disc->y) <= disc->radius * disc->radius)
            return colour;
    }
    return 0;
}

int main(void) {
    u64 seed = SEED, covered = 0;
    int right = 1;
    for (int i = 0; i < DISCS; i++) {
        struct disc *disc = &discs[i];
        disc->radius = 10 + below(&seed, MAX_RADIUS - 10);
        disc->x = disc->radius + below(&seed, WIDTH - 2 * disc->radius);
        disc->y = disc->radius + below(&seed, HEIGHT - 2 * disc->radius);
        paint(disc, i + 1);
    }
    for (int i = 0; i < SAMPLES; i++) {
        u64 x = below(&seed, WIDTH), y = below(&seed, HEIGHT);
        right &= frame[y][x] == check_colour(x, y);
        covered += frame[y][x] != 0;
    }
    return report("sampled pixels covered", covered, right && covered);
}
