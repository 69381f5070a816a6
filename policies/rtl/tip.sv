// TIP: a trigger notes the instructions that commit. In a cycle without a commit it notes one
// owner: a window position, which is followed until it commits or a flush hands the cycle to the
// flush's cause.
//
// This is policies/src/builtin/tip.rs as hardware. docs/rtl.md describes the ports and the timing.
module tip #(
    parameter int WIDTH = 4,
    parameter int COMMIT_WIDTH = 4,
    parameter int WINDOW = 192,
    parameter int ADDRESS_BITS = 48,
    // These follow from the four above.
    parameter int POSITION_BITS = $clog2(WINDOW + 1),
    parameter int COUNT_BITS = $clog2(COMMIT_WIDTH + 1),
    parameter int ENTRY_BITS = ADDRESS_BITS + 3
) (
    input  logic                                          clk,
    input  logic                                          reset,
    input  logic                                          trigger,
    input  logic [WIDTH-1:0]                              dispatch_valid,
    input  logic [COMMIT_WIDTH-1:0]                       commit_valid,
    input  logic [COMMIT_WIDTH*ADDRESS_BITS-1:0]          commit_pc,
    input  logic [COMMIT_WIDTH*POSITION_BITS-1:0]         commit_position,
    input  logic [POSITION_BITS-1:0]                      window_head,
    input  logic                                          oldest_valid,
    input  logic                                          flush_valid,
    input  logic [2:0]                                    flush_kind,
    input  logic [POSITION_BITS-1:0]                      flush_first_removed,
    input  logic                                          flush_cause_valid,
    input  logic [ADDRESS_BITS-1:0]                       flush_pc,
    output logic                                          record_valid,
    output logic [COUNT_BITS+COMMIT_WIDTH*ENTRY_BITS-1:0] record
);
  localparam logic [1:0] BASE = 0, STALL = 1, FLUSH = 2, STARVED = 3;
  localparam logic [2:0] REPLAY = 1;

  // ---- Always on: the flush since which nothing has dispatched. It owns the refill.

  logic                    last_flush_valid;
  logic [2:0]              last_flush_kind;
  logic [ADDRESS_BITS-1:0] last_flush_pc;

  wire refilling = last_flush_valid && dispatch_valid == '0;

  always_ff @(posedge clk) begin
    last_flush_valid <= !reset && (flush_valid || refilling);
    if (flush_valid) begin
      last_flush_kind <= flush_kind;
      last_flush_pc   <= flush_pc;
    end
  end

  // ---- The owner of a cycle without a commit: whoever commits from the head, as a rule.

  logic [1:0] idle_state;
  logic       idle_known;  // The owner has committed already, at last_flush_pc.

  always_comb begin
    idle_state = STARVED;
    idle_known = 1'b0;
    if (oldest_valid) begin
      idle_state = STALL;
    end else if (refilling) begin
      idle_state = FLUSH;
      // A replayed cause comes back at the head. Any other has left the empty window.
      idle_known = last_flush_kind != REPLAY;
    end
  end

  // ---- Control. A trigger that finds the capture registers busy is dropped.

  logic busy;
  logic known;  // The first entry's owner is known after this cycle. The others never wait.

  wire start = trigger && !busy;
  wire capturing = !reset && (trigger || busy);

  always_ff @(posedge clk) begin
    busy         <= capturing && !known;
    record_valid <= capturing && known;
  end

  // ---- The capture registers.

  // The record has an entry for each instruction that commits, and at least one.
  logic [COUNT_BITS-1:0] in_use;

  always_ff @(posedge clk) begin
    if (start) begin
      in_use <= 1;
      for (int n = 2; n <= COMMIT_WIDTH; n++) if (commit_valid[n-1]) in_use <= COUNT_BITS'(n);
    end
  end

  assign record[COUNT_BITS-1:0] = in_use;

  for (genvar i = 0; i < COMMIT_WIDTH; i++) begin : entry
    // Each _d is the value that its _q takes at the clock edge.
    logic [1:0]               state_d, state_q;
    logic [POSITION_BITS-1:0] position_d, position_q;
    logic                     known_d, known_q;
    logic [ADDRESS_BITS-1:0]  pc_d, pc_q;

    always_comb begin
      {pc_d, known_d, state_d, position_d} = {pc_q, known_q, state_q, position_q};

      // A trigger loads the entry.
      if (start) begin
        pc_d = last_flush_pc;
        if (commit_valid[i]) begin
          state_d    = BASE;
          position_d = commit_position[i*POSITION_BITS+:POSITION_BITS];
          known_d    = 1'b0;
        end else begin
          state_d    = idle_state;
          position_d = window_head;
          known_d    = idle_known;
        end
      end

      // The instruction that commits from the position is the owner.
      for (int lane = 0; lane < COMMIT_WIDTH; lane++) begin
        if (!known_d && commit_valid[lane]
            && commit_position[lane*POSITION_BITS+:POSITION_BITS] == position_d) begin
          known_d = 1'b1;
          pc_d    = commit_pc[lane*ADDRESS_BITS+:ADDRESS_BITS];
        end
      end

      // A flush that removes the position hands the cycle to its cause. No older position is
      // occupied, so the cause has committed, or else is replayed at this same position.
      if (!known_d && flush_valid && flush_first_removed == position_d) begin
        state_d = FLUSH;
        known_d = !flush_cause_valid;
        pc_d    = flush_pc;
      end
    end

    always_ff @(posedge clk) begin
      {pc_q, known_q, state_q, position_q} <= {pc_d, known_d, state_d, position_d};
    end

    if (i == 0) begin : first
      assign known = known_d;
    end
    assign record[COUNT_BITS+i*ENTRY_BITS+:ENTRY_BITS] = i < in_use ? {pc_q, known_q, state_q} : '0;
  end
endmodule
