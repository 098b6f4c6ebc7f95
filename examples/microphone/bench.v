// The board beside a microphone that plays medley.hex. It prints the LEDs after each window.
`default_nettype none

module bench;
  parameter SAMPLES = 1, WINDOW = 1, HOP = 1;

  reg clk = 1'b0, sd = 1'bz;
  wire sck, ws;
  wire [3:0] leds;
  always #1 clk = !clk;
  board board (.clk(clk), .mic_sck(sck), .mic_ws(ws), .mic_sd(sd), .leds(leds));

  reg [15:0] sound[0:SAMPLES-1];
  initial $readmemh("medley.hex", sound);

  // The microphone reads WS as SCK rises, and moves its 24 bits out as SCK falls. Then it lets go.
  integer played = 0;
  reg ws_before = 1'b1;
  reg [23:0] word = 24'bz;
  always @(negedge sck) {sd, word} <= {word, 1'bz};
  always @(posedge sck) begin
    ws_before <= ws;
    if (ws_before && !ws) begin
      if (played >= WINDOW && (played - WINDOW) % HOP == 0) $display("%b", leds);
      if (played == SAMPLES) $finish;
      word   <= {sound[played], 8'h5a};
      played <= played + 1;
    end
  end
endmodule

`default_nettype wire
