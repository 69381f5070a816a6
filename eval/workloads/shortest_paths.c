/* Dijkstra's algorithm with a binary heap, on a directed graph whose edges come from a hash.
   Check: on a sample of vertices, no edge is a short cut and the parent's edge is tight. */
#include "bench.h"

enum { VERTEX_BITS = 13, VERTICES = 6144, DEGREE = 4 };

/* A distance of 0 means not reached; the source starts at 1. */
static struct vertex { u64 distance, parent, parent_edge, attributes[53]; } vertices[VERTICES];
static u64 heap[VERTICES * DEGREE + 1], heap_size;

static inline u64 edge_hash(u64 from, u64 edge) {
    u64 x = hash(from * DEGREE + edge + 1, 32);
    return hash(x * x, 32);
}
static inline u64 target(u64 from, u64 edge) { return (edge_hash(from, edge) & 0xffffff) * VERTICES >> 24; }
static inline u64 weight(u64 from, u64 edge) { return 1 + (edge_hash(from, edge) >> 24); }

static void push(u64 item) {
    u64 at = ++heap_size;
    for (; at > 1 && heap[at / 2] > item; at /= 2)
        heap[at] = heap[at / 2];
    heap[at] = item;
}

static u64 pop(void) {
    u64 top = heap[1], item = heap[heap_size], size = --heap_size, at = 1;
    for (u64 child; (child = 2 * at) <= size; at = child) {
        child += child < size && heap[child + 1] < heap[child];
        if (item <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
    return top;
}

static u64 search(void) {
    u64 reached = 0;
    vertices[0].distance = 1;
    for (push(1 << VERTEX_BITS); heap_size;) {
        u64 item = pop(), from = item % (1 << VERTEX_BITS), distance = item >> VERTEX_BITS;
        if (distance != vertices[from].distance)
            continue;
        reached++;
        for (u64 edge = 0; edge < DEGREE; edge++) {
            u64 to = target(from, edge), through = distance + weight(from, edge);
            struct vertex *vertex = &vertices[to];
            if (!vertex->distance || through < vertex->distance) {
                vertex->distance = through, vertex->parent = from, vertex->parent_edge = edge;
                push(through << VERTEX_BITS | to);
            }
        }
    }
    return reached;
}

static int check(void) {
    int right = 1;
    for (u64 v = 1; v < VERTICES; v += 11) {
        const struct vertex *vertex = &vertices[v];
        if (!vertex->distance)
            continue;
        right &= target(vertex->parent, vertex->parent_edge) == v;
        right &= vertices[vertex->parent].distance + weight(vertex->parent, vertex->parent_edge) == vertex->distance;
        for (u64 edge = 0; edge < DEGREE; edge++) {
            u64 next = vertices[target(v, edge)].distance;
            right &= next && next <= vertex->distance + weight(v, edge);
        }
    }
    return right;
}

int main(void) {
    u64 reached = search();
    return report("vertices reached", reached, reached > VERTICES / 2 && check());
}
