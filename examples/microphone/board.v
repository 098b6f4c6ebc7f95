// A microphone that never stops listening, and an LED for each kind of sound.
`default_nettype none

module board (
    input  wire clk,
    output wire mic_sck,
    output wire mic_ws,
    input  wire mic_sd,
    output reg  [3:0] leds = 0
);
  reg awake = 1'b0;
  always @(posedge clk) awake <= 1'b1;

  wire [15:0] sample;
  wire sample_valid;
  i2s_receiver microphone (
      .clk(clk), .sck(mic_sck), .ws(mic_ws), .sd(mic_sd), .sample(sample), .valid(sample_valid)
  );

  wire [1:0] kind;
  wire kind_valid;
  fanin_top classifier (
      .clk(clk),
      .rst(!awake),
      .in_valid(sample_valid),
      .in_first(1'b0),
      .in_data(sample),
      .out_valid(kind_valid),
      .out_data(kind)
  );

  always @(posedge clk) if (kind_valid) leds <= 4'b1 << kind;
endmodule

`default_nettype wire
