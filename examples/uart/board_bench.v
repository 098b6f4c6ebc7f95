// The board with a serial port attached, which simulation.py drives through stdin.
// A number from 0 to 255 is sent as a byte. -1 reads one: it prints the byte, or -1 for none.
`timescale 1ns / 1ps
`default_nettype none

module board_bench;
  parameter MHZ = 12;
  localparam STDIN = 32'h8000_0000;
  localparam BIT = 1020;  // 2% slow, since no two serial ports agree
  localparam READ_TIME_OUT = 6_000_000;

  reg clk = 1'b0, rx = 1'b1;
  wire tx;
  always #(500.0 / MHZ) clk = !clk;
  board #(.MHZ(MHZ)) board (.clk(clk), .rx(rx), .tx(tx));

  task send(input [7:0] data);
    reg [9:0] frame;
    begin
      frame = {1'b1, data, 1'b0};
      repeat (10) begin
        {frame, rx} = {1'b1, frame};
        #BIT;
      end
    end
  endtask

  reg [9:0] received;
  reg unread = 1'b0;
  always @(negedge tx) begin
    #(BIT / 2) received = {tx, 9'd0};
    repeat (9) #BIT received = {tx, received[9:1]};
    unread = !received[0] && received[9];
  end

  task read;
    begin
      fork : first_of
        wait (unread) disable first_of;
        #READ_TIME_OUT disable first_of;
      join
      if (unread) $display("%0d", received[8:1]);
      else $display("-1");
      $fflush;
      unread = 1'b0;
    end
  endtask

  integer command;
  initial begin
    #(10 * BIT);
    while ($fscanf(STDIN, "%d", command) == 1) begin
      if (command < 0) read;
      else send(command[7:0]);
    end
    $finish;
  end
endmodule

`default_nettype wire
