// Loads each image that it is given into the Verilated design with the C loader, and prints what came of it.
// A name that starts with ! is sent over a bus that changes one bit.
#include "Vip.h"
#include "ip_load.h"

namespace {
Vip top;
int writes_until_fault;

void tick() {
    for (const int level : {0, 1}) {
        top.aclk = level;
        top.eval();
    }
}

int read_word(void *, uint32_t address, uint32_t *data) {
    top.s_axi_araddr = address;
    for (top.s_axi_arvalid = 1; !top.s_axi_rvalid;) {
        const bool moves = top.s_axi_arready;
        tick();
        if (moves) top.s_axi_arvalid = 0;
    }
    *data = top.s_axi_rdata;
    const int response = top.s_axi_rresp;
    tick();
    return response;
}

int write_word(void *, uint32_t address, uint32_t data) {
    top.s_axi_awaddr = address;
    top.s_axi_wdata = data ^ (--writes_until_fault == 0);
    for (top.s_axi_awvalid = top.s_axi_wvalid = 1; !top.s_axi_bvalid;) {
        const bool address_moves = top.s_axi_awready, data_moves = top.s_axi_wready;
        tick();
        if (address_moves) top.s_axi_awvalid = 0;
        if (data_moves) top.s_axi_wvalid = 0;
    }
    const int response = top.s_axi_bresp;
    tick();
    return response;
}
}  // namespace

int main(int count, char **names) {
    top.s_axi_wstrb = 15;
    top.s_axi_bready = top.s_axi_rready = 1;
    tick();
    top.aresetn = 1;
    const ip_bus bus = {nullptr, read_word, write_word};
    for (int at = 1; at < count; at++) {
        const bool is_faulty = names[at][0] == '!';
        writes_until_fault = is_faulty ? 9 : -1;
        FILE *image = fopen(names[at] + is_faulty, "r");
        unsigned long line;
        const char *fault = ip_load(&bus, image, &line);
        if (!fault) fault = ip_swap(&bus, 10);
        uint32_t checksum;
        read_word(nullptr, IP_CHECKSUM, &checksum);
        printf("%08x %lu %s\n", checksum, line, fault ? fault : "loaded");
        fclose(image);
    }
}
