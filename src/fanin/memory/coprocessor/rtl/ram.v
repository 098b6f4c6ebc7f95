// Block RAM that holds words FIRST to FIRST + WORDS - 1 of the image. A read takes one clock.
module fanin_memory_ram #(
    parameter FIRST = 0,
    parameter WORDS = 512
) (
    input  wire        clk,
    input  wire        load,
    input  wire [23:0] load_address,  // Within the whole image
    input  wire [31:0] load_data,
    input  wire        read,
    input  wire [23:0] read_address,  // Within this RAM
    output reg  [31:0] read_data
);
  localparam ADDRESS_BITS = WORDS > 1 ? $clog2(WORDS) : 1;

  (* ram_style = "block" *)
  reg  [31:0] words[0:WORDS-1];
  // An address below FIRST wraps round to a large offset.
  wire [23:0] offset = load_address - FIRST[23:0];
  wire        unused = &{1'b0, read_address};

  // Loading and reading exclude each other, so no logic is needed to settle a collision.
  reg                    write;
  reg [ADDRESS_BITS-1:0] write_address;
  always @(posedge clk) begin
    write <= load && offset < WORDS[23:0];
    write_address <= offset[ADDRESS_BITS-1:0];
    if (write) words[write_address] <= load_data;
    else if (read) read_data <= words[read_address[ADDRESS_BITS-1:0]];
  end
endmodule
