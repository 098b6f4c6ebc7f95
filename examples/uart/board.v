// A classifier on a serial port: the bytes of a row in, the index of its class out.
`default_nettype none

module board #(
    parameter MHZ = 12
) (
    input  wire clk,
    input  wire rx,
    output wire tx
);
  localparam CLOCKS_PER_BIT = MHZ;  // 1,000,000 baud
  localparam IDLE_BITS = 16;  // 2^16 clocks are 5.5 ms at 12 MHz

  wire [7:0] row_byte, answer;
  wire row_byte_valid, receiving, answer_valid, answer_ready;

  uart_rx #(.CLOCKS_PER_BIT(CLOCKS_PER_BIT)) receiver (
      .clk(clk), .line(rx), .data(row_byte), .valid(row_byte_valid), .busy(receiving)
  );

  // The classifier is held in reset from power-up, and whenever the line has been idle. That
  // drops a row that lost a byte. Ending such a row with TLAST would not do: the extra beat
  // would stand in for the lost one, and the answer would look good.
  reg [IDLE_BITS-1:0] patience = 0;
  reg awake = 1'b0;
  always @(posedge clk) begin
    awake <= patience != 0;
    if (receiving) patience <= {IDLE_BITS{1'b1}};
    else if (patience != 0) patience <= patience - 1'b1;
  end

  // An answer takes less time to send than a row to arrive, so the input is always ready.
  wire unused_ready, unused_last, unused_error;
  fanin_top_axis classifier (
      .aclk(clk),
      .aresetn(awake),
      .s_axis_tdata(row_byte),
      .s_axis_tvalid(row_byte_valid),
      .s_axis_tready(unused_ready),
      .s_axis_tlast(1'b0),
      .m_axis_tdata(answer),
      .m_axis_tvalid(answer_valid),
      .m_axis_tready(answer_ready),
      .m_axis_tlast(unused_last),
      .m_axis_tuser(unused_error)
  );

  uart_tx #(.CLOCKS_PER_BIT(CLOCKS_PER_BIT)) transmitter (
      .clk(clk), .data(answer), .valid(answer_valid), .ready(answer_ready), .line(tx)
  );
endmodule

`default_nettype wire
