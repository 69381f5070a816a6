// DIP as a comb: each of several shots notes the owner of one dispatch slot, and together they make
// one record. An entry holds a window position until its owner commits, and then a short address in
// the same bits. Each has its own comparators, so no stall is too long for the next shot.
//
// `trigger` is raised once for each shot: the gaps are timed by the trigger's counter, outside.
// This is policies/src/builtin/comb.rs as hardware. docs/rtl.md describes the ports and the timing.
module dip_comb #(
    parameter int WIDTH = 4,
    parameter int COMMIT_WIDTH = 4,
    parameter int WINDOW = 192,
    parameter int ADDRESS_BITS = 48,
    // The policy's settings `shots` and `address-bits`. A position and a state must fit in the latter.
    parameter int SHOTS = 12,
    parameter int SHORT_BITS = 25,
    // This follows from those above.
    parameter int POSITION_BITS = $clog2(WINDOW + 1)
) (
    input  logic                                  clk,
    input  logic                                  reset,
    input  logic                                  trigger,
    input  logic [31:0]                           trigger_choice,
    input  logic [WIDTH-1:0]                      dispatch_valid,
    input  logic [WIDTH*POSITION_BITS-1:0]        dispatch_position,
    input  logic                                  held_valid,
    input  logic [POSITION_BITS-1:0]              window_tail,
    input  logic [COMMIT_WIDTH-1:0]               commit_valid,
    input  logic [COMMIT_WIDTH*ADDRESS_BITS-1:0]  commit_pc,
    input  logic [COMMIT_WIDTH*POSITION_BITS-1:0] commit_position,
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
    output logic [SHOTS*(SHORT_BITS+3)-1:0]       record
);
  localparam int COUNT_BITS = $clog2(SHOTS + 1);
  localparam logic [1:0] BASE = 0, STALL = 1, FLUSH = 2, STARVED = 3;
  localparam logic [2:0] REPLAY = 1;

  // The low bits of an address but for bit 0, which goes into the top one.
  function automatic logic [SHORT_BITS-1:0] shortened(input logic [ADDRESS_BITS-1:0] pc);
    shortened = SHORT_BITS'(64'(pc) >> 1) ^ {pc[0], (SHORT_BITS - 1)'(0)};
  endfunction

  wire [SHORT_BITS-1:0]              short_flush_pc = shortened(flush_pc);
  wire [COMMIT_WIDTH*SHORT_BITS-1:0] short_commit_pc;

  for (genvar lane = 0; lane < COMMIT_WIDTH; lane++) begin : commit_lane
    assign short_commit_pc[lane*SHORT_BITS+:SHORT_BITS] = shortened(commit_pc[lane*ADDRESS_BITS+:ADDRESS_BITS]);
  end

  // ---- Always on: the flush since which nothing has dispatched. It owns the refill.

  logic                  last_flush_valid;
  logic [2:0]            last_flush_kind;
  logic [SHORT_BITS-1:0] last_flush_pc;

  wire refilling = last_flush_valid && !dispatch_valid[0];

  always_ff @(posedge clk) begin
    last_flush_valid <= !reset && (flush_valid || refilling);
    if (flush_valid) begin
      last_flush_kind <= flush_kind;
      last_flush_pc   <= short_flush_pc;
    end
  end

  // ---- The owner of the slot that this cycle's shot chooses.

  logic [1:0]               shot_state;
  logic [POSITION_BITS-1:0] shot_position;
  logic                     shot_known;  // The owner has committed already, at last_flush_pc.

  always_comb begin
    shot_state    = STARVED;
    shot_position = window_tail;
    shot_known    = 1'b0;
    if (held_valid) begin
      shot_state = STALL;
    end else if (refilling) begin
      shot_state = FLUSH;
      // A replayed cause comes back at the tail. Any other is the youngest, unless it has left.
      if (last_flush_kind != REPLAY) begin
        shot_position = window_tail - 1'b1;
        shot_known    = !oldest_valid;
      end
    end
    for (int lane = 0; lane < WIDTH; lane++) begin
      if (trigger_choice == lane && dispatch_valid[lane]) begin
        shot_state    = BASE;
        shot_position = dispatch_position[lane*POSITION_BITS+:POSITION_BITS];
      end
    end
  end

  // ---- Control. A shot takes the next entry, and is dropped if there is none.

  logic [COUNT_BITS-1:0] taken;
  logic [SHOTS-1:0]      known;  // The entries whose owner is known after this cycle.

  wire shoot = trigger && taken != COUNT_BITS'(SHOTS);
  wire [COUNT_BITS-1:0] in_use = taken + COUNT_BITS'(shoot);
  wire done = in_use == COUNT_BITS'(SHOTS) && &known;

  always_ff @(posedge clk) begin
    taken        <= reset || done ? '0 : in_use;
    record_valid <= !reset && done;
  end

  // ---- The entries.

  // Positions wrap, so they are compared by their distance from the head.
  wire [POSITION_BITS-1:0] survivors = flush_first_removed - window_head;

  for (genvar i = 0; i < SHOTS; i++) begin : entry
    // With a code of 0, the value is a position and a state. With any other it is an address, and the
    // code gives the state.
    logic [2:0]               code;
    logic [SHORT_BITS-1:0]    value;
    logic [1:0]               state;
    logic [POSITION_BITS-1:0] position;
    logic [SHORT_BITS-1:0]    pc;
    logic                     found;

    always_comb begin
      found    = code != '0;
      state    = found ? code[1:0] : value[1:0];
      position = value[2+:POSITION_BITS];
      pc       = value;

      if (taken == COUNT_BITS'(i)) {found, state, position, pc} = {shot_known, shot_state, shot_position, last_flush_pc};

      // The instruction that commits from the position is the owner.
      for (int lane = 0; lane < COMMIT_WIDTH; lane++) begin
        if (!found && commit_valid[lane]
            && commit_position[lane*POSITION_BITS+:POSITION_BITS] == position) begin
          found = 1'b1;
          pc    = short_commit_pc[lane*SHORT_BITS+:SHORT_BITS];
        end
      end

      // A flush that removes the position hands the slot to its cause. A flush from the front end
      // leaves the instruction that is held at dispatch in place.
      if (!found && flush_valid && position - window_head >= survivors
          && !(flush_front_end && state == STALL)) begin
        state    = FLUSH;
        position = flush_cause;
        found    = !flush_cause_valid;
        pc       = short_flush_pc;
      end
    end

    always_ff @(posedge clk) begin
      code  <= found ? {state == BASE, state} : '0;
      value <= found ? pc : SHORT_BITS'({position, state});
    end

    assign known[i] = found;
    assign record[i*(SHORT_BITS+3)+:SHORT_BITS+3] = {value, code};
  end
endmodule
