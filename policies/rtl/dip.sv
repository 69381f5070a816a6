// DIP: a trigger notes the state, causes and owner of each dispatch slot. Each owner is a window
// position, which is followed until it commits or a flush hands the slot to the flush's cause.
//
// This is policies/src/builtin/dip.rs as hardware. docs/rtl.md describes the ports and the timing.
module dip #(
    parameter int WIDTH = 4,
    parameter int COMMIT_WIDTH = 4,
    parameter int WINDOW = 192,
    parameter int ADDRESS_BITS = 48,
    // These follow from the four above.
    parameter int POSITION_BITS = $clog2(WINDOW + 1),
    parameter int COUNT_BITS = $clog2(WIDTH + 1),
    parameter int SLOT_BITS = ADDRESS_BITS + 17
) (
    input  logic                                  clk,
    input  logic                                  reset,
    input  logic                                  trigger,
    input  logic [WIDTH-1:0]                      dispatch_valid,
    input  logic [WIDTH*POSITION_BITS-1:0]        dispatch_position,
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
    input  logic [8:0]                            flush_events,
    input  logic                                  flush_front_end,
    output logic                                  record_valid,
    output logic [COUNT_BITS+WIDTH*SLOT_BITS-1:0] record
);
  localparam logic [1:0] BASE = 0, STALL = 1, FLUSH = 2, STARVED = 3;
  localparam logic [2:0] MISPREDICT = 0, REPLAY = 1, EXCEPTION = 2, SERIALIZE = 3;

  // A slot's causes are the eight resources of held_by, and above them four kinds of flush.
  function automatic logic [11:0] cause_of(input logic [2:0] kind);
    case (kind)
      SERIALIZE:  cause_of = 12'h040;
      MISPREDICT: cause_of = 12'h100;
      REPLAY:     cause_of = 12'h200;
      EXCEPTION:  cause_of = 12'h400;
      default:    cause_of = 12'h800;
    endcase
  endfunction

  // Of an instruction's events, a slot keeps icache-miss and itlb-miss.
  function automatic logic [1:0] fetch_misses(input logic [8:0] events);
    fetch_misses = 2'(events >> 1);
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

  // ---- The owner of this cycle's empty slots.

  logic [1:0]               empty_state;
  logic [11:0]              empty_causes;
  logic [POSITION_BITS-1:0] empty_position;
  logic                     empty_known;  // The owner has committed already, at last_flush_pc.

  always_comb begin
    empty_state    = STARVED;
    empty_causes   = '0;
    empty_position = window_tail;
    empty_known    = 1'b0;
    if (held_valid) begin
      empty_state  = STALL;
      empty_causes = 12'(held_by);
    end else if (refilling) begin
      empty_state  = FLUSH;
      empty_causes = cause_of(last_flush_kind);
      // A replayed cause comes back at the tail. Any other is the youngest, unless it has left.
      if (last_flush_kind != REPLAY) begin
        empty_position = window_tail - 1'b1;
        empty_known    = !oldest_valid;
      end
    end
  end

  // ---- Control. A trigger that finds the capture registers busy is dropped.

  logic             busy;
  logic [WIDTH-1:0] known;  // The slots whose owner is known after this cycle.

  wire start = trigger && !busy;
  wire capturing = !reset && (trigger || busy);

  always_ff @(posedge clk) begin
    busy         <= capturing && !(&known);
    record_valid <= capturing && &known;
  end

  // ---- The capture registers.

  // The record has a slot for each instruction that dispatches, and one for all the empty slots.
  logic [COUNT_BITS-1:0] in_use;

  always_ff @(posedge clk) begin
    if (start) begin
      in_use <= 1;
      for (int n = 2; n <= WIDTH; n++) if (dispatch_valid[n-2]) in_use <= COUNT_BITS'(n);
    end
  end

  assign record[COUNT_BITS-1:0] = in_use;

  // Positions wrap, so they are compared by their distance from the head.
  wire [POSITION_BITS-1:0] survivors = flush_first_removed - window_head;

  for (genvar i = 0; i < WIDTH; i++) begin : slot
    // Each _d is the value that its _q takes at the clock edge.
    logic [1:0]               state_d, state_q;
    logic [POSITION_BITS-1:0] position_d, position_q;
    logic                     known_d, known_q;
    logic [ADDRESS_BITS-1:0]  pc_d, pc_q;
    logic [1:0]               events_d, events_q;
    logic [11:0]              causes_d, causes_q;

    always_comb begin
      {causes_d, events_d, pc_d, known_d, state_d} = {causes_q, events_q, pc_q, known_q, state_q};
      position_d = position_q;

      // A trigger loads the slot.
      if (start) begin
        pc_d     = last_flush_pc;
        events_d = '0;
        if (dispatch_valid[i]) begin
          state_d    = BASE;
          causes_d   = '0;
          position_d = dispatch_position[i*POSITION_BITS+:POSITION_BITS];
          known_d    = 1'b0;
        end else begin
          state_d    = empty_state;
          causes_d   = empty_causes;
          position_d = empty_position;
          known_d    = empty_known;
        end
      end

      // The instruction that commits from the position is the owner.
      for (int lane = 0; lane < COMMIT_WIDTH; lane++) begin
        if (!known_d && commit_valid[lane]
            && commit_position[lane*POSITION_BITS+:POSITION_BITS] == position_d) begin
          known_d  = 1'b1;
          pc_d     = commit_pc[lane*ADDRESS_BITS+:ADDRESS_BITS];
          events_d = fetch_misses(commit_events[lane*9+:9]);
        end
      end

      // A flush that removes the position hands the slot to its cause. A flush from the front end
      // leaves the instruction that is held at dispatch in place.
      if (!known_d && flush_valid && position_d - window_head >= survivors
          && !(flush_front_end && state_d == STALL)) begin
        state_d    = FLUSH;
        causes_d   = cause_of(flush_kind);
        position_d = flush_cause;
        known_d    = !flush_cause_valid;
        pc_d       = flush_pc;
        events_d   = fetch_misses(flush_events);
      end
    end

    always_ff @(posedge clk) begin
      {causes_q, events_q, pc_q, known_q, state_q} <= {causes_d, events_d, pc_d, known_d, state_d};
      position_q <= position_d;
    end

    assign known[i] = known_d;
    assign record[COUNT_BITS+i*SLOT_BITS+:SLOT_BITS] =
        i < in_use ? {causes_q, events_q, pc_q, known_q, state_q} : '0;
  end
endmodule
