// The C face of a Verilated wrapper module, for the bench to clock.
#include <cstdint>
#include <cstring>

#include "Vwrapper.h"
#include "verilated.h"

namespace {
struct Model {
    VerilatedContext context;
    Vwrapper* wrapper;
};
}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT void* pulsegate_open() {
    auto* model = new Model;
    model->context.threads(1);
    // Random first values show up a register that needs a reset and has none.
    model->context.randReset(2);
    model->context.randSeed(1);
    model->wrapper = new Vwrapper(&model->context);
    return model;
}

EXPORT void pulsegate_tick(void* handle, const uint64_t* inputs, uint64_t* outputs) {
    Vwrapper* wrapper = static_cast<Model*>(handle)->wrapper;
    std::memcpy(&wrapper->i, inputs, sizeof wrapper->i);
    wrapper->clock = 0;
    wrapper->eval();
    wrapper->clock = 1;
    wrapper->eval();
    std::memcpy(outputs, &wrapper->o, sizeof wrapper->o);
}

EXPORT void pulsegate_close(void* handle) {
    auto* model = static_cast<Model*>(handle);
    Verilated::threadContextp(&model->context);
    delete model->wrapper;
    delete model;
}
