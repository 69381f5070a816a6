/* Alpha-beta search of Connect Four on bitboards.
   Check: a position and its mirror image have one value, and plain minimax agrees at low depth. */
#include "bench.h"

enum { COLUMNS = 7, ROWS = 6, STRIDE = ROWS + 1, DEPTH = 5, CHECK_DEPTH = 3, WIN = 1000 };
static const u64 BOARD = 0x40810204081 * 0x3f;

/* `mine` holds the discs of the player to move. */
struct position { u64 mine, all; };

static inline int count(u64 x) {
    int bits = 0;
    for (; x; x &= x - 1)
        bits++;
    return bits;
}

static inline u64 completions_along(u64 discs, int step) {
    u64 up = discs << step & discs << 2 * step, down = discs >> step & discs >> 2 * step;
    return (up & (discs << 3 * step | discs >> step)) | (down & (discs >> 3 * step | discs << step));
}

/* The empty cells that would give `discs` four in a row. */
static u64 threats(u64 discs, u64 all) {
    return (completions_along(discs, 1) | completions_along(discs, STRIDE - 1) | completions_along(discs, STRIDE) |
            completions_along(discs, STRIDE + 1)) & BOARD & ~all;
}

/* The cell where a disc lands, or 0 if the column is full. */
static inline u64 landing(struct position p, int column) {
    return (p.all + (1ul << column * STRIDE)) & 0x3ful << column * STRIDE;
}

static inline struct position play(struct position p, u64 cell) { return (struct position){p.mine ^ p.all, p.all | cell}; }

static int evaluate(struct position p) {
    u64 theirs = p.mine ^ p.all, centre = 0x3ful << 3 * STRIDE;
    return 4 * (count(threats(p.mine, p.all)) - count(threats(theirs, p.all))) + count(p.mine & centre) - count(theirs & centre);
}

static int search(struct position p, int depth, int alpha, int beta) {
    static const u8 centre_first[COLUMNS] = {3, 2, 4, 1, 5, 0, 6};
    if (depth == 0)
        return evaluate(p);
    u64 wins = threats(p.mine, p.all);
    for (int i = 0; i < COLUMNS && alpha < beta; i++) {
        u64 cell = landing(p, centre_first[i]);
        if (!cell)
            continue;
        int value = cell & wins ? WIN + depth : -search(play(p, cell), depth - 1, -beta, -alpha);
        if (value > alpha)
            alpha = value;
    }
    return alpha;
}

static int check_minimax(struct position p, int depth) {
    if (depth == 0)
        return evaluate(p);
    int best = -2 * WIN;
    for (int column = 0; column < COLUMNS; column++) {
        u64 cell = landing(p, column);
        if (!cell)
            continue;
        int value = cell & threats(p.mine, p.all) ? WIN + depth : -check_minimax(play(p, cell), depth - 1);
        best = value > best ? value : best;
    }
    return best;
}

int main(void) {
    struct position game = {0, 0}, mirror = {0, 0};
    int right = 1, value = 0;
    for (const char *move = "3352"; *move; move++) {
        game = play(game, landing(game, *move - '0'));
        mirror = play(mirror, landing(mirror, '6' - *move));
        value = search(game, DEPTH, -2 * WIN, 2 * WIN);
        right &= value == search(mirror, DEPTH, -2 * WIN, 2 * WIN);
    }
    right &= search(game, CHECK_DEPTH, -2 * WIN, 2 * WIN) == check_minimax(game, CHECK_DEPTH);
    return report("size of the advantage", value < 0 ? -value : value, right);
}
