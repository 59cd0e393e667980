# @BANNER@ README.md lists the targets.

SIM ?= verilator
STALLS ?= 1
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

TOP := @TOP@
BENCH := tb/$(TOP)_tb.v
RTL :=
@MAKE_SOURCES@

# Verilator cannot compile under a path with a space, so its objects go to a temporary folder that has none.
TEMPORARY := $(shell cd "$${TMPDIR:-/tmp}" && pwd -P)
SCRATCH := $(if $(filter 1,$(words $(TEMPORARY))),$(TEMPORARY),/tmp)

RUN_verilator := build/verilator/bench +verilator+rand+reset+2 +verilator+seed+1
RUN_icarus := vvp -n build/bench.vvp
BUILT_verilator := build/verilator/bench
BUILT_icarus := build/bench.vvp

.PHONY: test lint vivado clean
@VITIS?@.PHONY: lint-kernel xclbin
.DELETE_ON_ERROR:

# A simulator that stops for any other reason must not pass, so the verdict is read from the log.
test: $(BUILT_$(SIM))
	$(if $(RUN_$(SIM)),,$(error SIM is verilator or icarus, not '$(SIM)'))
	ulimit -c 0; $(RUN_$(SIM)) +vectors=tb +stalls=$(STALLS) 2>&1 | tee build/$(SIM).log
	@grep -q '^PASS' build/$(SIM).log

# Registers and memories start with random bits, so a missing reset shows.
build/verilator/bench: $(RTL) $(BENCH)
	@mkdir -p $(@D)
	objects=$$(mktemp -d "$(SCRATCH)/verilator.XXXXXX") && trap 'rm -rf "$$objects"' EXIT INT TERM && \
	verilator --binary -j $(JOBS) --Mdir "$$objects" -o bench --top-module $(TOP)_tb \
	    --x-assign unique --x-initial unique --output-split 60000 --output-split-cfuncs 500 \
	    -MAKEFLAGS "OPT_FAST=$(or $(OPT),-O0) OPT_GLOBAL=-O0" $^ > build/verilator-build.log && \
	cp "$$objects/bench" $@

build/bench.vvp: $(RTL) $(BENCH)
	@mkdir -p build
	iverilog -g2005 -s $(TOP)_tb -o $@ $^

lint:
	@verilator --lint-only -Wall --top-module $(TOP) $(RTL)

@VITIS?@lint-kernel:
@VITIS?@	@verilator --lint-only -Wall --top-module @KERNEL@ $(RTL) $(wildcard vitis/rtl/*.v)
@VITIS?@
vivado:
	@mkdir -p build/vivado
	cd build/vivado && vivado -mode batch -source ../../vivado/build.tcl -tclargs $(PART)
@MORE_TARGETS@
@VITIS?@xclbin:
@VITIS?@	@mkdir -p build/vitis
@VITIS?@	cd build/vitis && bash ../../vitis/build.sh $(PLATFORM) $(TARGET)
@VITIS?@
clean:
	rm -rf build
