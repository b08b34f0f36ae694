# A real model server for tests/test_real_model.py: llama.cpp, serving SmolLM2-135M-Instruct.

conda_install llama 'llama.cpp=*=cpu*'

model_file=$cache/smol-$(cksum <scripts/small_model.py | cut -d ' ' -f 1).gguf
if [[ ! -f $model_file ]]; then
    python3 -m venv "$scratch/converter"
    "$scratch/converter/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
    "$scratch/converter/bin/python" scripts/small_model.py "$model_file.part"
    mv "$model_file.part" "$model_file"
fi

# A reply that is cut off fails the run, and so small a model rambles. So sampling is greedy, and the
# end-of-turn token (2) is favoured enough to end an answer after a sentence or two; --n-predict is the backstop.
model_port=$(free_port)
start_server model "$cache/llama/bin/llama-server" -m "$model_file" --host 127.0.0.1 --port "$model_port" \
    -c 8192 --jinja --parallel 1 --threads 1 --n-predict 512 \
    --temp 0 --seed 1 --repeat-penalty 1.2 --logit-bias 2+4
await_server model curl --fail --silent "http://127.0.0.1:$model_port/health"

export VEILLE_TEST_MODEL_URL=http://127.0.0.1:$model_port/v1
