// A serial transmitter: 8 data bits, no parity, one stop bit.
`default_nettype none

module uart_tx #(
    parameter CLOCKS_PER_BIT = 12  // at least 2
) (
    input  wire clk,
    input  wire [7:0] data,
    input  wire valid,
    output wire ready,
    output wire line
);
  localparam TOP = $clog2(CLOCKS_PER_BIT) - 1;
  localparam [31:0] WHOLE_BIT = CLOCKS_PER_BIT - 1;

  reg [8:0] bits = 9'h1ff;  // ones shift in behind the data, and make the stop bit
  reg [3:0] bits_left = 4'd0;
  reg [TOP:0] countdown;  // to the end of this bit
  assign ready = bits_left == 0;
  assign line  = bits[0];

  always @(posedge clk) begin
    if (ready) begin
      countdown <= WHOLE_BIT[TOP:0];
      if (valid) begin
        bits <= {data, 1'b0};
        bits_left <= 4'd10;
      end
    end else if (countdown != 0) begin
      countdown <= countdown - 1'b1;
    end else begin
      countdown <= WHOLE_BIT[TOP:0];
      bits <= {1'b1, bits[8:1]};
      bits_left <= bits_left - 1'b1;
    end
  end
endmodule

`default_nettype wire
