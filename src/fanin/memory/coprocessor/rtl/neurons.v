// One module of the threshold engine: 128 neurons, and the count of a row's links to those on.
module fanin_memory_neurons (
    input  wire         clk,
    input  wire         clear,
    // A group is 1, 2 or 4 runs of eight neurons: `span` is 0, 1 or 3.
    input  wire [  1:0] span,
    // A write replaces the whole group of neuron `at`, so no group can ever have two neurons on.
    input  wire         write,
    input  wire [  6:0] at,
    input  wire         on,
    // A row comes in four parts, lowest first. `count` follows three clocks after the last.
    input  wire         shift,
    input  wire [ 31:0] part,
    output reg  [127:0] neurons,
    output wire [ 15:0] occupied,  // For each run: its group has a neuron on
    output reg  [  4:0] count      // Five bits, since all 16 groups can count
);
  reg  [127:0] row;
  reg  [ 15:0] linked;
  wire [ 15:0] active, hit;
  reg  [  1:0] shifted;

  genvar run;
  generate
    for (run = 0; run < 16; run = run + 1) begin : runs
      assign active[run] = |neurons[8*run+:8];
      assign hit[run] = |(neurons[8*run+:8] & row[8*run+:8]);
      assign occupied[run] = active[run] || (span[0] && active[run^1])
          || (span[1] && (active[run^2] || active[run^3]));
    end
  endgenerate

  function [4:0] ones(input [15:0] bits);
    integer place;
    begin
      ones = 0;
      for (place = 0; place < 16; place = place + 1) ones = ones + {4'd0, bits[place]};
    end
  endfunction

  integer i;
  always @(posedge clk) begin
    shifted <= {shifted[0], shift};
    if (shift) row <= {part, row[127:32]};
    if (shifted[0]) linked <= hit;
    if (shifted[1]) count <= ones(linked);
    if (clear) neurons <= 0;
    else if (write)
      for (i = 0; i < 16; i = i + 1)
        if (((at[6:3] ^ i[3:0]) & ~{2'b00, span}) == 0)
          neurons[8*i+:8] <= {7'd0, on && at[6:3] == i[3:0]} << at[2:0];
  end
endmodule
