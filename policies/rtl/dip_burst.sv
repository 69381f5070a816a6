// DIP over a group of consecutive cycles. A cycle's entry holds no address, only how many
// instructions dispatched and the state of its other slots. The addresses are noted as the
// instructions commit, as a path of short steps. An offset counts instructions along that path.
//
// This is policies/src/builtin/burst/ as hardware. docs/rtl.md describes the ports and the timing.
module dip_burst #(
    parameter int WIDTH = 4,
    parameter int COMMIT_WIDTH = 4,
    parameter int WINDOW = 192,
    parameter int ADDRESS_BITS = 48,
    // The policy's settings. dip-lean has CYCLES = 8, PATH_BITS = 222 and CAUSES = 0.
    parameter int CYCLES = 16,
    parameter int PATH_BITS = 128 + 32 * CYCLES,
    parameter int CAUSES = 1,
    // These follow from those above.
    parameter int STEP_BITS = PATH_BITS * (WIDTH > 4 ? WIDTH : 4) / 4,
    parameter int POSITION_BITS = $clog2(WINDOW + 1),
    parameter int COUNT_BITS = $clog2(CYCLES + 1),
    parameter int GROUP_BITS = $clog2(WIDTH + 1),
    parameter int ENTRY_BITS = GROUP_BITS + 2 + 14 * CAUSES,
    parameter int OFFSET_BITS = $clog2(CYCLES * WIDTH + 2),
    parameter int RECORD_BITS =
        COUNT_BITS + CYCLES * ENTRY_BITS + 1 + OFFSET_BITS + ADDRESS_BITS + STEP_BITS
) (
    input  logic                                  clk,
    input  logic                                  reset,
    input  logic                                  trigger,
    input  logic [63:0]                           now,
    input  logic [WIDTH-1:0]                      dispatch_valid,
    input  logic                                  held_valid,
    input  logic [7:0]                            held_by,
    input  logic [POSITION_BITS-1:0]              window_tail,
    input  logic [COMMIT_WIDTH-1:0]               commit_valid,
    input  logic [COMMIT_WIDTH*ADDRESS_BITS-1:0]  commit_pc,
    input  logic [COMMIT_WIDTH*POSITION_BITS-1:0] commit_position,
    input  logic [COMMIT_WIDTH*9-1:0]             commit_events,
    input  logic [POSITION_BITS-1:0]              window_head,
    input  logic                                  oldest_valid,
    input  logic                                  flush_valid,
    input  logic [2:0]                            flush_kind,
    input  logic [POSITION_BITS-1:0]              flush_first_removed,
    input  logic                                  flush_cause_valid,
    input  logic [POSITION_BITS-1:0]              flush_cause,
    input  logic [ADDRESS_BITS-1:0]               flush_pc,
    input  logic                                  flush_front_end,
    output logic                                  record_valid,
    output logic [RECORD_BITS-1:0]                record
);
  localparam int USED_BITS = $clog2(STEP_BITS + 1);
  localparam logic [2:0] MISPREDICT = 0, REPLAY = 1, EXCEPTION = 2, SERIALIZE = 3;
  // The state of a cycle's empty slots. Those of FLUSH belong to the last instruction to have
  // dispatched, and the others to the next.
  localparam logic [1:0] STALL = 0, STARVED = 1, FLUSH = 2, REPLAYED = 3;

  // An entry's causes are the eight resources, the two fetch misses, and four kinds of flush.
  function automatic logic [13:0] cause_of(input logic [2:0] kind);
    case (kind)
      SERIALIZE:  cause_of = 14'h0040;
      MISPREDICT: cause_of = 14'h0400;
      REPLAY:     cause_of = 14'h0800;
      EXCEPTION:  cause_of = 14'h1000;
      default:    cause_of = 14'h2000;
    endcase
  endfunction

  function automatic logic [1:0] state_after(input logic [2:0] kind);
    state_after = kind == REPLAY ? REPLAYED : FLUSH;
  endfunction

  // ---- Always on: the flush since which nothing has dispatched. It owns the refill.

  logic                    last_flush_valid;
  logic [2:0]              last_flush_kind;
  logic [ADDRESS_BITS-1:0] last_flush_pc;

  wire refilling = last_flush_valid && !dispatch_valid[0];

  always_ff @(posedge clk) begin
    last_flush_valid <= !reset && (flush_valid || refilling);
    if (flush_valid) begin
      last_flush_kind <= flush_kind;
      last_flush_pc   <= flush_pc;
    end
  end

  // ---- This cycle's entry.

  logic [GROUP_BITS-1:0] group;

  always_comb begin
    group = '0;
    for (int n = 1; n <= WIDTH; n++) if (dispatch_valid[n-1]) group = GROUP_BITS'(n);
  end

  wire [1:0] empty_state = held_valid ? STALL : refilling ? state_after(last_flush_kind) : STARVED;
  wire [13:0] empty_causes = held_valid ? 14'(held_by) : refilling ? cause_of(last_flush_kind) : '0;

  // ---- The capture registers. Each name without _q is the value taken at the clock edge.

  logic                         busy;
  logic [COUNT_BITS-1:0]        in_use, in_use_q;
  logic [CYCLES*GROUP_BITS-1:0] dispatched, dispatched_q;  // Less those that a flush has removed.
  logic [CYCLES*2-1:0]          states, states_q;
  logic [CYCLES*14-1:0]         causes, causes_q;
  logic                         follows, follows_q;  // Offset 0 is the cause of an earlier flush.
  logic [POSITION_BITS-1:0]     next, next_q;        // The position of the first offset not in the path.
  logic [OFFSET_BITS-1:0]       length, length_q;    // The addresses in the path.
  logic [ADDRESS_BITS-1:0]      last, last_q;        // The last of them.
  logic [STEP_BITS-1:0]         steps, steps_q;      // The codes of the steps before it, latest first.
  logic [USED_BITS-1:0]         used, used_q;        // The bits that those take.

  wire start = trigger && !busy;
  wire capturing = !reset && (trigger || busy);

  // For each entry, the offset after its last dispatch.
  function automatic logic [CYCLES*OFFSET_BITS-1:0] ends_of(
      input logic first, input logic [CYCLES*GROUP_BITS-1:0] groups);
    logic [OFFSET_BITS-1:0] sum;
    sum = OFFSET_BITS'(first);
    for (int c = 0; c < CYCLES; c++) begin
      sum = sum + OFFSET_BITS'(groups[c*GROUP_BITS+:GROUP_BITS]);
      ends_of[c*OFFSET_BITS+:OFFSET_BITS] = sum;
    end
  endfunction

  // The addresses that the entries need: those dispatched, and the owner of the last empty slots.
  function automatic logic [OFFSET_BITS-1:0] needed_by(
      input logic first, input logic [COUNT_BITS-1:0] entries,
      input logic [CYCLES*GROUP_BITS-1:0] groups, input logic [CYCLES*2-1:0] empties);
    logic one_more;
    one_more = 1'b0;
    for (int c = 0; c < CYCLES; c++) begin
      if (entries == COUNT_BITS'(c + 1))
        one_more = groups[c*GROUP_BITS+:GROUP_BITS] != GROUP_BITS'(WIDTH) && empties[c*2+:2] != FLUSH;
    end
    needed_by = OFFSET_BITS'(ends_of(first, groups) >> (CYCLES - 1) * OFFSET_BITS) + OFFSET_BITS'(one_more);
  endfunction

  logic [CYCLES*OFFSET_BITS-1:0] ends;
  logic [OFFSET_BITS-1:0]        needed;
  logic                          reached, full, done;
  logic [ADDRESS_BITS-1:0]       pc;
  logic [1:0]                    misses;
  logic [63:0]                   step;
  logic [STEP_BITS-1:0]          longer;
  logic [POSITION_BITS-1:0]      survivors;
  logic [31:0]                   code_bits, removed, from, to;

  // Icarus Verilog 11 does not settle if this is an always_comb.
  always @* begin
    {in_use, dispatched, states, causes} = {in_use_q, dispatched_q, states_q, causes_q};
    {follows, next, length, last, steps, used} = {follows_q, next_q, length_q, last_q, steps_q, used_q};
    if (start) {in_use, dispatched, states, causes, length, last, steps, used} = '0;

    // Dispatch: from the start of the next group on, each cycle fills an entry.
    if (in_use == '0 ? now % 64'(CYCLES) == '0 : in_use != COUNT_BITS'(CYCLES)) begin
      if (in_use == '0) begin
        follows = empty_state == FLUSH;
        next    = window_tail - POSITION_BITS'(group);
        if (follows && oldest_valid) next = window_tail - 1'b1;
        if (follows && !oldest_valid) {length, last} = {OFFSET_BITS'(1), last_flush_pc};
      end
      for (int c = 0; c < CYCLES; c++) begin
        if (in_use == COUNT_BITS'(c)) begin
          dispatched[c*GROUP_BITS+:GROUP_BITS] = group;
          states[c*2+:2]                       = empty_state;
          causes[c*14+:14]                     = empty_causes;
        end
      end
      in_use = in_use + 1'b1;
    end
    ends   = ends_of(follows, dispatched);
    needed = needed_by(follows, in_use, dispatched, states);

    // Commit: from position `next` on, each address joins the path, until one does not fit.
    {reached, full} = '0;
    for (int lane = 0; lane < COMMIT_WIDTH; lane++) begin
      pc     = commit_pc[lane*ADDRESS_BITS+:ADDRESS_BITS];
      misses = commit_events[lane*9+1+:2];
      step   = 64'(pc) - 64'(last);
      if (step == 2) begin
        {code_bits, longer} = {32'd1, STEP_BITS'({steps, 1'b0})};
      end else if (step == 4) begin
        {code_bits, longer} = {32'd2, STEP_BITS'({steps, 2'b01})};
      end else if (step == 0) begin
        {code_bits, longer} = {32'd5, STEP_BITS'({steps, 5'b01111})};
      end else if (step <= 16) begin
        {code_bits, longer} = {32'd10, STEP_BITS'({steps, step[3:0] - 1'b1, 6'b011111})};
      end else if (!step[0] && step[63:10] == {54{step[9]}}) begin
        {code_bits, longer} = {32'd12, STEP_BITS'({steps, step[9:1], 3'b011})};
      end else if (!step[0] && step[63:23] == {41{step[22]}}) begin
        {code_bits, longer} = {32'd26, STEP_BITS'({steps, step[22:1], 4'b0111})};
      end else if (step[63:23] == {41{step[22]}}) begin
        {code_bits, longer} = {32'd30, STEP_BITS'({steps, step[22:0], 7'b0111111})};
      end else begin
        {code_bits, longer} = {32'(ADDRESS_BITS + 7), STEP_BITS'({steps, last, 7'b1111111})};
      end

      if (commit_valid[lane] && commit_position[lane*POSITION_BITS+:POSITION_BITS] == next) reached = 1'b1;
      if (in_use != '0 && commit_valid[lane] && reached && !full && length < needed) begin
        for (int c = 0; c < CYCLES; c++) begin
          if (states[c*2+:2] == STARVED && ends[c*OFFSET_BITS+:OFFSET_BITS] == length)
            causes[c*14+8+:2] = misses;
        end
        full = length != '0 && 32'(used) + code_bits > STEP_BITS;
        if (!full) begin
          if (length != '0) {steps, used} = {longer, used + USED_BITS'(code_bits)};
          last   = pc;
          length = length + 1'b1;
        end
      end
    end
    if (reached) next = window_head;

    // Flush: the slots of the instructions from offset `removed` on go to the flush's cause.
    survivors = next - window_head >= flush_first_removed - window_head ? '0 : flush_first_removed - next;
    removed   = 32'(length) + 32'(survivors);
    {from, to} = {32'd0, 32'(follows)};
    if (in_use != '0 && flush_valid && !full && (in_use != COUNT_BITS'(CYCLES) || length < needed)) begin
      for (int c = 0; c < CYCLES; c++) begin
        from = to;
        to   = 32'(ends[c*OFFSET_BITS+:OFFSET_BITS]);
        // A flush from the front end leaves the instruction that is held at dispatch in place.
        if (c < in_use && (removed == '0 || (states[c*2+:2] == FLUSH ? to > removed : to >= removed)
                                            && !(flush_front_end && states[c*2+:2] == STALL))) begin
          dispatched[c*GROUP_BITS+:GROUP_BITS] = from < removed ? GROUP_BITS'(removed - from) : '0;
          states[c*2+:2]                       = state_after(flush_kind);
          causes[c*14+:14]                     = cause_of(flush_kind);
        end
      end
      // The cause is older than all that the burst names, or is the first of those.
      if (removed == '0) begin
        follows = flush_kind != REPLAY;
        next    = flush_cause_valid ? flush_cause : flush_first_removed;
        if (!flush_cause_valid) {length, last} = {OFFSET_BITS'(1), flush_pc};
      end
    end

    // A burst ends with a commit, even if it needs none.
    needed = needed_by(follows, in_use, dispatched, states);
    done   = full || in_use == COUNT_BITS'(CYCLES) && length >= needed && commit_valid[0];
  end

  always_ff @(posedge clk) begin
    busy         <= capturing && !done;
    record_valid <= capturing && done;
    {in_use_q, dispatched_q, states_q, causes_q} <= {in_use, dispatched, states, causes};
    {follows_q, next_q, length_q, last_q, steps_q, used_q} <= {follows, next, length, last, steps, used};
  end

  wire [CYCLES*ENTRY_BITS-1:0] entries_q;

  for (genvar c = 0; c < CYCLES; c++) begin : entry
    assign entries_q[c*ENTRY_BITS+:ENTRY_BITS] =
        ENTRY_BITS'({causes_q[c*14+:14], states_q[c*2+:2], dispatched_q[c*GROUP_BITS+:GROUP_BITS]});
  end

  assign record = {steps_q, last_q, length_q, follows_q, entries_q, in_use_q};
endmodule
