// The policy of src/main.rs as hardware: blame whoever heads the window, or if it is squashed,
// the flush's cause.
module head #(
    parameter int WIDTH = 4,
    parameter int COMMIT_WIDTH = 4,
    parameter int WINDOW = 192,
    parameter int ADDRESS_BITS = 48,
    parameter int POSITION_BITS = $clog2(WINDOW + 1)
) (
    input  logic                                  clk, reset, trigger,
    input  logic [COMMIT_WIDTH-1:0]               commit_valid,
    input  logic [COMMIT_WIDTH*ADDRESS_BITS-1:0]  commit_pc,
    input  logic [COMMIT_WIDTH*POSITION_BITS-1:0] commit_position,
    input  logic [POSITION_BITS-1:0]              window_head, flush_first_removed, flush_cause,
    input  logic                                  flush_valid, flush_cause_valid,
    input  logic [ADDRESS_BITS-1:0]               flush_pc,
    output logic                                  record_valid,
    output logic [ADDRESS_BITS:0]                 record
);
  logic                     busy, known;
  logic [POSITION_BITS-1:0] position, position_q;
  logic [ADDRESS_BITS-1:0]  pc;

  always_comb begin
    // arm
    if (busy) position = position_q;
    else position = commit_valid[0] ? commit_position[0+:POSITION_BITS] : window_head;

    // advance: commit_of, and then flush_of
    {pc, known} = '0;
    for (int i = 0; i < COMMIT_WIDTH; i++)
      if (commit_valid[i] && commit_position[i*POSITION_BITS+:POSITION_BITS] == position)
        {pc, known} = {commit_pc[i*ADDRESS_BITS+:ADDRESS_BITS], 1'b1};
    if (!known && flush_valid && position - window_head >= flush_first_removed - window_head)
      if (flush_cause_valid) position = flush_cause;
      else {pc, known} = {flush_pc, 1'b1};
  end

  always_ff @(posedge clk) begin
    busy         <= !reset && (trigger || busy) && !known;
    record_valid <= !reset && (trigger || busy) && known;
    position_q   <= position;
    record       <= {pc, known};
  end
endmodule
