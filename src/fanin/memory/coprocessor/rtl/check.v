// Looks a word up in the check filter, a Bloom filter addressed by add-rotate-xor rounds.
module fanin_memory_check #(
    parameter GROUPS = 8,
    parameter FIRST = 0,          // Where the filter starts in the image
    parameter FILTER_BITS = 512,  // A power of two, from 32
    parameter SEED_X = 32'd0,
    parameter SEED_Y = 32'd0,
    parameter WARM_ROUNDS = 4,    // Between the last symbol and the first bit tested
    parameter HASHES = 16         // Bits tested
) (
    input  wire                clk,
    input  wire                rst,
    input  wire                load,
    input  wire [        23:0] load_address,
    input  wire [        31:0] load_data,
    input  wire                start,
    input  wire [8*GROUPS-1:0] symbols,  // They hold until `done`
    output wire                done,
    output reg                 passed
);
  localparam FIRST_TEST = GROUPS + WARM_ROUNDS;
  localparam LAST_ROUND = FIRST_TEST + HASHES - 1;
  localparam MASK = FILTER_BITS - 1;

  reg [31:0] x, y, word;
  reg [7:0] round, key;
  reg hashing;
  // A test's stages: its address is in x; the RAM has answered; the answer is in `word`.
  reg [2:0] testing;
  reg [3:0] ending;
  reg [4:0] place, word_place;

  wire [31:0] next_x = ({x[7:0], x[31:8]} + y) ^ {24'd0, key};
  wire [8*GROUPS-1:0] coming = symbols >> 8 >> {round, 3'd0};
  wire [31:0] address = x & MASK[31:0];
  wire [31:0] data;
  wire unused = &{1'b0, coming, address};

  fanin_memory_ram #(.FIRST(FIRST), .WORDS(FILTER_BITS / 32)) filter (
      .clk(clk), .load(load), .load_address(load_address), .load_data(load_data),
      .read(testing[0]), .read_address(address[28:5]), .read_data(data)
  );

  assign done = ending[3];

  always @(posedge clk) begin
    if (hashing) begin
      x <= next_x;
      y <= {y[28:0], y[31:29]} ^ next_x;
      key <= coming[7:0];
      round <= round + 8'd1;
      hashing <= round != LAST_ROUND[7:0];
    end
    testing <= {testing[1:0], hashing && round >= FIRST_TEST[7:0]};
    ending <= {ending[2:0], hashing && round == LAST_ROUND[7:0]};
    {word, word_place, place} <= {data, place, x[4:0]};
    if (testing[2]) passed <= passed && word[word_place];
    if (start) begin
      {x, y} <= {SEED_X[31:0], SEED_Y[31:0]};
      key <= symbols[7:0];
      round <= 0;
      hashing <= 1'b1;
      passed <= 1'b1;
    end
    if (rst) {hashing, testing, ending} <= 0;
  end
endmodule
