// Finds the best neuron of one group. The group is scored in parts of up to 32 neurons, lowest
// first. For each part, `links` brings that part of the row of every other group's neuron.
module fanin_memory_scorer #(
    parameter GROUPS = 8,
    parameter BITS = 7,
    parameter LINK_SCORE = 5,  // What a link adds to a score
    parameter BIT_SCORE = 3    // What a bit that equals the probe's adds
) (
    input  wire        clk,
    input  wire        rst,
    input  wire        valid,
    input  wire        first,   // The first row of a part
    input  wire        last,    // The last row of a part
    input  wire [31:0] links,
    // These four hold until `done`.
    input  wire        biased,  // Favour symbols near `wanted`
    input  wire [ 7:0] wanted,
    input  wire        holds,   // The group has neuron `held` on, which wins a tie
    input  wire [ 7:0] held,
    output reg         done,
    output reg  [ 7:0] winner
);
  localparam LANE_BITS = BITS < 5 ? BITS : 5;
  localparam LANES = 1 << LANE_BITS;
  localparam LAST_PART = (1 << (BITS - LANE_BITS)) - 1;
  localparam WIDTH = $clog2(LINK_SCORE * (GROUPS - 1) + BIT_SCORE * BITS + 1);
  // A key is a score, above one bit that breaks a tie in favour of the symbol held.
  localparam KEY = WIDTH + 1;

  // The score for those of the low `count` bits in which two symbols agree.
  function [WIDTH-1:0] likeness(input [4:0] a, input [4:0] b, input integer count);
    integer place;
    begin
      likeness = 0;
      for (place = 0; place < count; place = place + 1)
        if (a[place] == b[place]) likeness = likeness + BIT_SCORE[WIDTH-1:0];
    end
  endfunction

  // One bit of that score for every `b`. As a table, it synthesises smaller than as adders.
  function [31:0] likeness_table(input [4:0] a, input integer place);
    integer b;
    for (b = 0; b < 32; b = b + 1)
      likeness_table[b] = |(likeness(a, b[4:0], LANE_BITS) & (1 << place));
  endfunction

  // The part being summed, and the part that leaves the tournament next.
  reg [2:0] summing, judging;
  reg summed;
  reg [LANES*KEY-1:0] keys;
  wire [LANES*WIDTH-1:0] biases;
  wire unused = &{1'b0, links};

  genvar n, p;
  generate
    for (n = 0; n < LANES; n = n + 1) begin : lanes
      wire [WIDTH-1:0] bias;
      for (p = 0; p < WIDTH; p = p + 1) begin : places
        localparam [31:0] TABLE = likeness_table(n, p);
        assign bias[p] = biased && TABLE[wanted[4:0]];
      end
      assign biases[n*WIDTH+:WIDTH] = bias;
    end
  endgenerate

  wire           judged;
  wire [KEY-1:0] key;
  wire [    4:0] lane;
  fanin_memory_best #(.LEVELS(LANE_BITS), .WIDTH(KEY)) tournament (
      .clk(clk), .rst(rst), .in_valid(summed), .keys(keys),
      .out_valid(judged), .key(key), .lane(lane)
  );

  // A symbol's high bits are the same throughout a part, so they are scored once for it.
  wire [WIDTH-1:0] part_bias =
      biased ? likeness({2'd0, judging}, {2'd0, wanted[7:5]}, BITS - LANE_BITS) : 0;
  wire [KEY-1:0] challenger = key + {part_bias, 1'b0};
  reg  [KEY-1:0] best;

  integer i;
  always @(posedge clk) begin
    if (valid)
      for (i = 0; i < LANES; i = i + 1)
        keys[i*KEY+:KEY] <= {
          (first ? biases[i*WIDTH+:WIDTH] : keys[i*KEY+1+:WIDTH])
              + (links[i] ? LINK_SCORE[WIDTH-1:0] : {WIDTH{1'b0}}),
          holds && held == {summing, i[4:0]}
        };
    summed <= valid && last;
    if (valid && last) summing <= (summing + 3'd1) & LAST_PART[2:0];
    if (judged) begin
      judging <= (judging + 3'd1) & LAST_PART[2:0];
      if (judging == 0 || challenger > best) {best, winner} <= {challenger, judging, lane};
    end
    done <= judged && judging == LAST_PART[2:0];
    if (rst) {summing, judging, summed, done} <= 0;
  end
endmodule
