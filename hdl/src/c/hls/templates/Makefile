# @BANNER@ README.md lists the targets.

TOP := @TOP@
# The folder of ap_int.h and hls_stream.h. Vitis sets XILINX_HLS.
HLS_INCLUDE ?= $(if $(XILINX_HLS),$(XILINX_HLS)/include)
HLS ?= vitis-run --mode hls --tcl
CXXFLAGS ?= -O0

COMPILE = $(CXX) -std=c++14 $(CXXFLAGS) -Iinclude -o $@ $(filter %.cpp,$^)
AP_INT = -D@MACRO@_AP_INT -isystem $(subst $() ,\ ,$(AP_HEADERS))
AP_HEADERS = $(or $(HLS_INCLUDE),$(error set HLS_INCLUDE to the folder of ap_int.h and hls_stream.h, or make test-emulator))
HEADERS := $(wildcard include/*)

.PHONY: test test-emulator test-kernel hls xclbin clean

test: build/stream
	$< tb

test-emulator: build/emulator
	$< tb

test-kernel: build/kernel
	$< tb

build/stream: tb/stream_tb.cpp src/$(TOP)_stream.cpp $(HEADERS) | build
	$(COMPILE) $(AP_INT)

build/emulator: tb/stream_tb.cpp $(HEADERS) | build
	$(COMPILE)

build/kernel: tb/kernel_tb.cpp src/$(TOP)_kernel.cpp vitis/companions.cpp $(HEADERS) | build
	$(COMPILE) $(AP_INT)

hls: | build
	cd build && PART=$(PART) $(HLS) ../vitis/stream.tcl

xclbin: | build
	cd build && bash ../vitis/build.sh $(PLATFORM) $(TARGET)

build:
	mkdir -p build

clean:
	rm -rf build
