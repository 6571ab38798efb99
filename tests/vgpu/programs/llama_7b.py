"""One AdamW step of a Llama of 7B parameters in bfloat16. Prints what it took, as JSON."""

import json
import resource

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

with torch.device("cuda"):
    model = AutoModelForCausalLM.from_config(LlamaConfig(), dtype=torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.randint(32000, (1, 512), device="cuda")
model(input_ids=tokens, labels=tokens).loss.backward()
optimizer.step()
figures = {
    "parameters": model.num_parameters(),
    "device": torch.cuda.max_memory_allocated(),
    "host": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10,
}
print(json.dumps(figures))
