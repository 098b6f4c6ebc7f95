// An AXI4-Lite slave that serves one access at a time. No output depends on an input of the same
// clock. `address` and `data` hold for two clocks after `write`, and for two before `read`.
module fanin_memory_bus (
    input  wire        clk,
    input  wire        rst,
    input  wire [11:0] awaddr,
    input  wire        awvalid,
    input  wire [31:0] wdata,
    input  wire [ 3:0] wstrb,
    input  wire        wvalid,
    output reg         write,    // Also AWREADY and WREADY
    output reg         bvalid,
    input  wire        bready,
    input  wire [11:0] araddr,
    input  wire        arvalid,
    output wire        arready,
    output wire        read,     // RDATA is due on the next clock
    output reg         rvalid,
    input  wire        rready,
    output reg  [11:0] address,
    output reg  [31:0] data,
    output reg         whole     // All four bytes of `data` are meant
);
  reg       idle, wrote_last;
  reg [2:0] reading;

  // Reads and writes take turns, so that neither can starve the other.
  wire take_write = idle && awvalid && wvalid && !(arvalid && wrote_last);
  wire take_read = idle && arvalid && !take_write;

  assign arready = reading[0];
  assign read = reading[2];

  always @(posedge clk) begin
    write <= take_write;
    reading <= {reading[1:0], take_read};
    bvalid <= write || (bvalid && !bready);
    rvalid <= read || (rvalid && !rready);
    if (take_write || take_read) begin
      idle <= 1'b0;
      wrote_last <= take_write;
      address <= take_write ? awaddr : araddr;
    end
    if (take_write) begin
      data  <= wdata;
      whole <= &wstrb;
    end
    if ((bvalid && bready) || (rvalid && rready)) idle <= 1'b1;
    if (rst) begin
      {write, reading, bvalid, rvalid, wrote_last} <= 0;
      idle <= 1'b1;
    end
  end
endmodule
