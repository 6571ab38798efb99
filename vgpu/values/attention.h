// Formulas for the fused attention operators, which have no CPU kernel. The backward recomputes the
// weights, and finds the dropout mask's seed where the GPU's kernel keeps its own.
#pragma once

#include "vgpu/values/rules.h"

namespace oomfuzz::vgpu {

Stack efficient_attention(const Inputs& in);
Stack efficient_attention_backward(const Inputs& in);
Stack flash_attention(const Inputs& in);
Stack flash_attention_backward(const Inputs& in);

}  // namespace oomfuzz::vgpu
