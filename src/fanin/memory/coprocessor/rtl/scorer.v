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

  // For each XOR of two symbols' `count` bits, one bit of the score for those that agree. As a
  // table, it synthesises smaller than as adders.
  function [31:0] likeness(input integer count, input integer place);
    integer apart, b, score;
    for (apart = 0; apart < 32; apart = apart + 1) begin
      score = 0;
      for (b = 0; b < count; b = b + 1) if (!apart[b]) score = score + BIT_SCORE;
      likeness[apart] = |(score & (1 << place));
    end
  endfunction

  // The part being summed, and the part that leaves the tournament next.
  reg [2:0] summing, judging;
  reg summed;
  reg [LANES*KEY-1:0] keys;
  wire [LANES*WIDTH-1:0] biases;
  wire unused = &{1'b0, links};

  // A symbol's high bits are the same throughout a part, so they are scored once for it.
  wire [WIDTH-1:0] part_bias;

  genvar n, p;
  generate
    for (p = 0; p < WIDTH; p = p + 1) begin : places
      localparam [31:0] LOW = likeness(LANE_BITS, p), HIGH = likeness(BITS - LANE_BITS, p);
      assign part_bias[p] = biased && HIGH[{2'd0, wanted[7:5] ^ judging}];
      for (n = 0; n < LANES; n = n + 1) begin : lanes
        localparam [4:0] LANE = n;
        assign biases[n*WIDTH+p] = biased && LOW[wanted[4:0]^LANE];
      end
    end
  endgenerate

  wire           judged;
  wire [KEY-1:0] key;
  wire [    4:0] lane;
  fanin_memory_best #(.LEVELS(LANE_BITS), .WIDTH(KEY)) tournament (
      .clk(clk), .rst(rst), .in_valid(summed), .keys(keys),
      .out_valid(judged), .key(key), .lane(lane)
  );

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
