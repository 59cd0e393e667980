
.PHONY: vivado-ip quartus

vivado-ip:
	@mkdir -p build/ip
	cd build/ip && vivado -mode batch -source ../../vivado/package.tcl -tclargs $(PART)

quartus:
	@mkdir -p build/quartus
	cd build/quartus && quartus_sh -t ../../quartus/build.tcl $(DEVICE)
