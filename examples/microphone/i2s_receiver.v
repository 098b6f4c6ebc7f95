// Clocks an I2S microphone, and gives the top 16 bits of each sample of its left channel.
`default_nettype none

module i2s_receiver #(
    parameter CLOCKS_PER_BIT = 12
) (
    input  wire clk,
    output reg  sck = 1'b0,
    output wire ws,  // low for the left channel
    input  wire sd,
    output reg  [15:0] sample = 0,
    output reg  valid = 1'b0
);
  reg [$clog2(CLOCKS_PER_BIT)-1:0] phase = 0;
  // A sample has 64 bits. They start in the right channel, so that the first left one is whole.
  reg [5:0] slot = 6'd32;
  reg sd_held = 1'b0;
  wire bit_ends = phase == CLOCKS_PER_BIT - 1;
  assign ws = slot[5];

  // WS changes as SCK falls. The top bit follows one slot later.
  always @(posedge clk) begin
    phase <= bit_ends ? 0 : phase + 1'b1;
    if (phase == CLOCKS_PER_BIT / 2 - 1) {sck, sd_held} <= {1'b1, sd};
    if (bit_ends) {sck, slot} <= {1'b0, slot + 1'b1};
    if (bit_ends && slot >= 1 && slot <= 16) sample <= {sample[14:0], sd_held};
    valid <= bit_ends && slot == 16;
  end
endmodule

`default_nettype wire
