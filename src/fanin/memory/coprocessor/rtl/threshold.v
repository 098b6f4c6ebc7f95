// The threshold engine of Li's thesis: cascaded modules, each beside its slice of the matrix.
//
// Neurons are visited round robin. A row is fetched in four clocks, while the row before it is
// still being summed. A neuron whose group has another on faces ThON, and is skipped in one clock.
module fanin_memory_threshold #(
    parameter MODULES = 1,      // 1 to 8, of 128 neurons each
    parameter MOST_SWEEPS = 16  // Give up after so many visits to each neuron
) (
    input  wire        clk,
    input  wire        rst,
    input  wire        load,
    input  wire [23:0] load_address,
    input  wire [31:0] load_data,
    input  wire [ 3:0] symbol_bits,  // 3, 4 or 5
    input  wire        regroup,      // symbol_bits was written
    input  wire [ 7:0] threshold,
    // The host's view of one group, while the engine stands. `got` follows `group` by two clocks.
    input  wire [ 6:0] group,
    input  wire        put,
    input  wire [ 7:0] put_symbol,
    input  wire        put_erased,
    output reg  [ 7:0] got_symbol,
    output reg         got_erased,
    input  wire        start,
    input  wire        resume,
    input  wire        single,       // Stop after one visit
    // `stopped` is high for one clock, in which the other three say why.
    output reg         stopped,
    output reg         converged,
    output reg         found,
    output reg         gave_up
);
  localparam LAST = 128 * MODULES - 1;
  localparam LAST_SWEEP = MOST_SWEEPS - 1;
  localparam SWEEP_BITS = $clog2(MOST_SWEEPS + 1);

  reg running;
  // The neuron whose row is being fetched, and the one to be updated next.
  reg [9:0] ahead, current;
  reg [1:0] part, span;
  // Bit k: a fetch began k + 1 clocks ago, and its neuron was on.
  reg [7:0] flow, was_on;
  reg [7:0] total;
  // Visits without a change that are still needed, less one.
  reg [9:0] quiet;
  reg [SWEEP_BITS-1:0] sweep;
  reg [9:0] host_neuron;

  // Absent modules read as neurons that are off, in groups that need none on.
  wire [1023:0] neurons;
  wire [ 127:0] occupied;
  wire [  39:0] counts;

  wire [31:0] nearby = neurons[{ahead[9:5], 5'd0}+:32];
  wire ahead_on = nearby[ahead[4:0]];
  wire blocked = occupied[ahead[9:3]] && !ahead_on;
  wire fetch = running && part == 0 && !blocked;
  // An update under way may yet free the group, so a skip waits for it.
  wire skip = running && part == 0 && blocked && flow == 0;

  // An update may also have taken the group since this row was fetched.
  wire may_turn_on = !occupied[current[9:3]] && total > threshold;
  wire change = flow[7] && (was_on[7] ? total < threshold : may_turn_on);
  wire visit = flow[7] || skip;
  wire settles = !change && quiet == 0;
  wire sweep_ends = current == LAST[9:0];
  wire tires = sweep_ends && sweep == LAST_SWEEP[SWEEP_BITS-1:0];
  wire stop = visit && (settles || tires || single);

  wire [9:0] at = running ? current : host_neuron;
  wire [9:0] group_start = {3'd0, group} << symbol_bits;

  genvar m;
  generate
    for (m = 0; m < 8; m = m + 1) begin : cascade
      if (m < MODULES) begin : present
        wire [31:0] row_part;
        fanin_memory_ram #(
            .FIRST(m * 512 * MODULES),
            .WORDS(512 * MODULES)
        ) matrix (
            .clk(clk), .load(load), .load_address(load_address), .load_data(load_data),
            .read(running), .read_address({12'd0, ahead, part}), .read_data(row_part)
        );
        fanin_memory_neurons slice (
            .clk(clk), .clear(rst || regroup), .span(span),
            .write((change || put) && at[9:7] == m), .at(at[6:0]),
            .on(running ? !was_on[7] : !put_erased),
            .shift(|flow[3:0]), .part(row_part),
            .neurons(neurons[128*m+:128]), .occupied(occupied[16*m+:16]), .count(counts[5*m+:5])
        );
      end else begin : absent
        assign neurons[128*m+:128] = 0;
        assign occupied[16*m+:16] = 16'hffff;
        assign counts[5*m+:5] = 0;
      end
    end
  endgenerate

  function [7:0] sum(input [39:0] terms);
    integer i;
    begin
      sum = 0;
      for (i = 0; i < MODULES; i = i + 1) sum = sum + {3'd0, terms[5*i+:5]};
    end
  endfunction

  function [9:0] after(input [9:0] neuron);
    after = neuron == LAST[9:0] ? 10'd0 : neuron + 10'd1;
  endfunction

  // Of the 32 neurons nearby, those in the group of `ahead`.
  wire [31:0] members = nearby & ({{16{span[1]}}, {8{span[0]}}, 8'hff} << {ahead[4:3], 3'd0});
  wire [ 4:0] place = {
    |(members & 32'hffff0000), |(members & 32'hff00ff00), |(members & 32'hf0f0f0f0),
    |(members & 32'hcccccccc), |(members & 32'haaaaaaaa)
  };

  always @(posedge clk) begin
    span <= {symbol_bits == 5, symbol_bits != 3};
    host_neuron <= group_start | {2'd0, put_symbol};
    got_symbol <= {3'd0, place & {span, 3'b111}};
    got_erased <= !occupied[ahead[9:3]];

    flow <= {flow[6:0], fetch};
    was_on <= {was_on[6:0], ahead_on};
    if (flow[6]) total <= sum(counts);
    if (fetch || part != 0) part <= part + 2'd1;
    if (!running) ahead <= group_start;
    else if (skip || part == 3) ahead <= after(ahead);

    if (visit) begin
      current <= after(current);
      quiet <= change ? LAST[9:0] : quiet - 10'd1;
      if (sweep_ends) sweep <= sweep + 1'b1;
    end
    stopped <= stop;
    converged <= settles;
    found <= &occupied;
    gave_up <= tires;

    if (start || resume) begin
      running <= 1'b1;
      ahead <= start ? 10'd0 : current;
    end
    if (start) begin
      current <= 0;
      sweep <= 0;
      quiet <= LAST[9:0];
    end
    // Rows that were fetched ahead are dropped, and fetched again on resuming.
    if (stop || rst) {running, flow, part} <= 0;
    if (rst) stopped <= 1'b0;
  end
endmodule
