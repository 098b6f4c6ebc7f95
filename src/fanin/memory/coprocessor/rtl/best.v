// The greatest of 2^LEVELS keys, the lowest lane winning a tie. It takes a clock a level.
module fanin_memory_best #(
    parameter LEVELS = 5,  // 1 to 5
    parameter WIDTH  = 7   // Of a key
) (
    input  wire                       clk,
    input  wire                       rst,
    input  wire                       in_valid,
    input  wire [(WIDTH<<LEVELS)-1:0] keys,
    output wire                       out_valid,
    output wire [          WIDTH-1:0] key,
    output wire [                4:0] lane
);
  genvar l;
  generate
    for (l = 0; l < LEVELS; l = l + 1) begin : level
      localparam PAIRS = 1 << (LEVELS - 1 - l);
      wire                     due;
      wire [2*PAIRS*WIDTH-1:0] rivals;
      wire [    2*PAIRS*5-1:0] rival_lanes;
      reg                      valid;
      reg  [  PAIRS*WIDTH-1:0] winners;
      reg  [      PAIRS*5-1:0] lanes;

      if (l == 0) begin : first
        assign due = in_valid;
        assign rivals = keys;
        assign rival_lanes = 0;
      end else begin : later
        assign due = level[l-1].valid;
        assign rivals = level[l-1].winners;
        assign rival_lanes = level[l-1].lanes;
      end

      integer i;
      always @(posedge clk) begin
        valid <= due && !rst;
        if (due)
          for (i = 0; i < PAIRS; i = i + 1)
            if (rivals[(2*i+1)*WIDTH+:WIDTH] > rivals[2*i*WIDTH+:WIDTH]) begin
              winners[i*WIDTH+:WIDTH] <= rivals[(2*i+1)*WIDTH+:WIDTH];
              lanes[i*5+:5] <= rival_lanes[(2*i+1)*5+:5] | (5'd1 << l);
            end else begin
              winners[i*WIDTH+:WIDTH] <= rivals[2*i*WIDTH+:WIDTH];
              lanes[i*5+:5] <= rival_lanes[2*i*5+:5];
            end
      end
    end
  endgenerate

  assign out_valid = level[LEVELS-1].valid;
  assign key = level[LEVELS-1].winners;
  assign lane = level[LEVELS-1].lanes;
endmodule
