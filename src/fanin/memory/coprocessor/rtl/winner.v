// The winner-take-all engine. It updates a whole group at a time.
//
// The matrix is symmetric, so a group's links to the neurons that are on lie in those neurons' own
// rows. No other row is read.
module fanin_memory_winner #(
    parameter GROUPS = 8,        // 2 to 128
    parameter BITS = 7,          // Of a symbol: 1 to 8
    parameter MOST_SWEEPS = 16,  // Give up after so many updates of each group
    parameter LINK_SCORE = 5,    // These two are the scorer's
    parameter BIT_SCORE = 3,
    parameter FILTER_BITS = 0,   // 0 for no check filter. This and the rest are the filter's
    parameter SEED_X = 32'd0,
    parameter SEED_Y = 32'd0,
    parameter WARM_ROUNDS = 4,
    parameter HASHES = 16
) (
    input  wire        clk,
    input  wire        rst,
    input  wire        load,
    input  wire [23:0] load_address,
    input  wire [31:0] load_data,
    // The host's view of one group, while the engine stands. `got` follows `group` by a clock.
    input  wire [ 6:0] group,
    input  wire        put,
    input  wire [ 7:0] put_symbol,
    input  wire        put_erased,
    output reg  [ 7:0] got_symbol,
    output reg         got_erased,
    input  wire        start,
    input  wire        resume,
    input  wire        single,  // Stop after one update
    // `stopped` is high for one clock, in which the other three say why.
    output reg         stopped,
    output reg         converged,
    output reg         found,
    output reg         gave_up
);
  localparam SIZE = 1 << BITS;
  localparam ROW_WORDS = (GROUPS * SIZE + 31) / 32;
  localparam MATRIX_WORDS = GROUPS * SIZE * ROW_WORDS;
  localparam LAST_PART = (SIZE - 1) / 32;
  localparam SYMBOL_MASK = SIZE - 1;
  localparam LAST_GROUP = GROUPS - 1;
  localparam INDEX = $clog2(GROUPS);
  localparam SWEEP_BITS = $clog2(MOST_SWEEPS + 1);
  localparam [INDEX-1:0] LAST = LAST_GROUP[INDEX-1:0];
  localparam [2:0] IDLE = 0, CHOOSE = 1, READ = 2, SCORE = 3, CHECK = 4;

  reg [2:0] state;
  reg [8*GROUPS-1:0] probe, symbols;
  // `steady`: the group was updated after the last change to any.
  reg [GROUPS-1:0] erased, on, steady;
  // The group being updated, and the group whose row is being read.
  reg [INDEX-1:0] target, source;
  reg [2:0] part;
  reg [SWEEP_BITS-1:0] sweep;
  reg updated, biased, holds;
  reg [7:0] wanted, held;

  wire [INDEX-1:0] host = group[INDEX-1:0];
  wire [GROUPS-1:0] fixed = biased ? {GROUPS{1'b0}} : ~erased;
  wire settles = &(steady | fixed);
  wire tires = sweep == MOST_SWEEPS[SWEEP_BITS-1:0];

  // The sources are all the groups but the target, in order.
  wire [INDEX-1:0] first_source = target == 0 ? 1 : 0;
  wire [INDEX-1:0] last_source = target == LAST ? LAST - 1'b1 : LAST;
  wire [INDEX-1:0] following = source + 1'b1;

  wire [23:0] row = {{24 - INDEX{1'b0}}, source} << BITS | {16'd0, symbols[8*source+:8]};
  wire [23:0] column = {{24 - INDEX{1'b0}}, target} << BITS | {16'd0, part, 5'd0};
  wire unused = &{1'b0, group};

  // A read's stages: it is in `address`; the RAM has answered; the answer is in `links`.
  reg [2:0] valid, first, last;
  reg [1:0] active;
  reg [23:0] address;
  reg [31:0] links;
  wire [31:0] data;
  wire [7:0] winner;
  wire scored, checked, passed;

  fanin_memory_ram #(.WORDS(MATRIX_WORDS)) matrix (
      .clk(clk), .load(load), .load_address(load_address), .load_data(load_data),
      .read(active[0]), .read_address(address), .read_data(data)
  );
  fanin_memory_scorer #(
      .GROUPS(GROUPS), .BITS(BITS), .LINK_SCORE(LINK_SCORE), .BIT_SCORE(BIT_SCORE)
  ) scorer (
      .clk(clk), .rst(rst), .valid(valid[2]), .first(first[2]), .last(last[2]), .links(links),
      .biased(biased), .wanted(wanted), .holds(holds), .held(held), .done(scored), .winner(winner)
  );

  generate
    if (FILTER_BITS > 0) begin : filtered
      fanin_memory_check #(
          .GROUPS(GROUPS), .FIRST(MATRIX_WORDS), .FILTER_BITS(FILTER_BITS),
          .SEED_X(SEED_X), .SEED_Y(SEED_Y), .WARM_ROUNDS(WARM_ROUNDS), .HASHES(HASHES)
      ) check (
          .clk(clk), .rst(rst), .load(load), .load_address(load_address), .load_data(load_data),
          .start(state == CHOOSE && settles), .symbols(symbols), .done(checked), .passed(passed)
      );
    end else begin : unfiltered
      wire unused_parameters = &{1'b0, SEED_X[0], SEED_Y[0], WARM_ROUNDS[0], HASHES[0]};
      assign {checked, passed} = 2'b11;
    end
  endgenerate

  task move_on;
    begin
      target <= target == LAST ? 0 : target + 1'b1;
      if (target == LAST) sweep <= sweep + 1'b1;
    end
  endtask

  integer g;
  always @(posedge clk) begin
    got_symbol <= symbols[8*host+:8];
    got_erased <= !on[host];

    valid <= {valid[1:0], state == READ};
    first <= {first[1:0], source == first_source};
    last <= {last[1:0], source == last_source};
    active <= {active[0], state == READ && on[source]};
    address <= row * ROW_WORDS[23:0] + (column >> 5);
    // A group of under 32 neurons shares its word of RAM with others.
    links <= active[1] ? data >> column[4:0] : 32'd0;

    stopped <= 1'b0;
    converged <= settles;
    found <= passed;
    gave_up <= tires;

    case (state)
      CHOOSE: begin
        {wanted, held, holds} <= {probe[8*target+:8], symbols[8*target+:8], on[target]};
        source <= first_source;
        part <= 0;
        if (settles) state <= CHECK;
        else if (tires || (single && updated)) {state, stopped} <= {IDLE, 1'b1};
        else if (fixed[target]) move_on;
        else state <= READ;
      end
      READ:
      if (source != last_source) source <= following == target ? following + 1'b1 : following;
      else begin
        source <= first_source;
        part <= (part + 3'd1) & LAST_PART[2:0];
        if (part == LAST_PART[2:0]) state <= SCORE;
      end
      SCORE:
      if (scored) begin
        if (holds && winner == held) steady <= steady | {{GROUPS - 1{1'b0}}, 1'b1} << target;
        else steady <= 0;
        updated <= 1'b1;
        state <= CHOOSE;
        move_on;
      end
      CHECK: if (checked) {state, stopped} <= {IDLE, 1'b1};
      default: begin
        updated <= 1'b0;
        if (start || resume) state <= CHOOSE;
        if (start) {target, sweep, steady} <= 0;
        if (start) biased <= erased == 0;
      end
    endcase

    if (put || scored)
      for (g = 0; g < GROUPS; g = g + 1)
        if (put && host == g[INDEX-1:0]) begin
          probe[8*g+:8] <= put_symbol & SYMBOL_MASK[7:0];
          symbols[8*g+:8] <= put_symbol & SYMBOL_MASK[7:0];
          {erased[g], on[g]} <= {put_erased, !put_erased};
        end else if (scored && target == g[INDEX-1:0]) begin
          symbols[8*g+:8] <= winner & SYMBOL_MASK[7:0];
          on[g] <= 1'b1;
        end

    if (rst) begin
      state <= IDLE;
      {stopped, valid, active, probe, symbols, on} <= 0;
      erased <= {GROUPS{1'b1}};
    end
  end
endmodule
