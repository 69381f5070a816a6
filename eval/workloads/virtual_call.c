/* A virtual call whose target changes every time, to one of the three other classes at random.
   Check: the methods' total against a field that the objects carry. */
#include "bench.h"

enum { CALLS = 8192 };

static u64 corners;

static void draw_circle(void) {
}

static void draw_triangle(void) {
    corners += 3;
}

static void draw_square(void) {
    corners += 4;
}

static void draw_hexagon(void) {
    corners += 6;
}

static const struct class { void (*draw)(void); } circle = {draw_circle}, triangle = {draw_triangle},
                                                  square = {draw_square}, hexagon = {draw_hexagon};
static const struct shape { const struct class *class; u64 corners; } shapes[] = {
    {&circle, 0}, {&triangle, 3}, {&square, 4}, {&hexagon, 6}};

static u64 draw_shapes(u64 seed) {
    u64 expected = 0, index = 0;
    for (int i = 0; i < CALLS; i++) {
        index = (index + 1 + below(&seed, 3)) % LENGTH(shapes);
        const struct shape *shape = &shapes[index];
        expected += shape->corners;
        shape->class->draw();
    }
    return expected;
}

int main(void) {
    u64 expected = draw_shapes(SEED);
    return report("corners", corners, corners == expected);
}
