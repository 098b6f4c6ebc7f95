// A serial receiver: 8 data bits, no parity, one stop bit.
`default_nettype none

module uart_rx #(
    parameter CLOCKS_PER_BIT = 12  // at least 8
) (
    input  wire clk,
    input  wire line,
    output reg [7:0] data,
    output reg valid = 1'b0,  // for one clock; a byte with no stop bit is dropped
    output wire busy  // from the start bit to the stop bit
);
  localparam TOP = $clog2(CLOCKS_PER_BIT) - 1;
  localparam [31:0] WHOLE_BIT = CLOCKS_PER_BIT - 1, HALF_BIT = CLOCKS_PER_BIT / 2 - 1;

  // The line is asynchronous, so it passes two flip-flops.
  reg [1:0] samples = 2'b11;
  always @(posedge clk) samples <= {samples[0], line};
  wire level = samples[1];

  reg [3:0] bits_left = 4'd0;
  reg [TOP:0] countdown;  // to the middle of the next bit
  assign busy = bits_left != 0;

  always @(posedge clk) begin
    valid <= 1'b0;
    if (!busy) begin
      countdown <= HALF_BIT[TOP:0];
      if (!level) bits_left <= 4'd10;
    end else if (countdown != 0) begin
      countdown <= countdown - 1'b1;
    end else begin
      countdown <= WHOLE_BIT[TOP:0];
      bits_left <= bits_left - 1'b1;
      if (bits_left == 10 && level) bits_left <= 4'd0;  // a glitch, not a start bit
      else if (bits_left == 1) valid <= level;
      else data <= {level, data[7:1]};
    end
  end
endmodule

`default_nettype wire
