# A real model server for tests/test_real_model.py: llama.cpp, serving SmolLM2-135M-Instruct.

conda_install llama 'llama.cpp=*=cpu*'

model_file=$cache/smol-$(cksum <scripts/small_model.py | cut -d ' ' -f 1).gguf
if [[ ! -f $model_file ]]; then
    python3 -m venv "$scratch/converter"
    "$scratch/converter/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
    "$scratch/converter/bin/python" scripts/small_model.py "$model_file.part"
    mv "$model_file.part" "$model_file"
fi

# So small a model rambles, and a reply that is cut off fails the run. A seed is not enough, because the
# prompt holds the time. The grammar ends every answer after one sentence, well short of --n-predict.
# Whether that stands in a <report> block is the model's choice.
grammar='root ::= sentence | "<report>" "\n"? sentence "\n"? "</report>"
sentence ::= [A-Z] [a-zA-Z0-9 ,.:]{20,160} "."'
model_port=$(free_port)
start_server model "$cache/llama/bin/llama-server" -m "$model_file" --host 127.0.0.1 --port "$model_port" \
    -c 8192 --jinja --parallel 1 --threads 1 --n-predict 512 \
    --temp 0 --seed 1 --grammar "$grammar"
await_server model curl --fail --silent "http://127.0.0.1:$model_port/health"

export VEILLE_TEST_MODEL_URL=http://127.0.0.1:$model_port/v1
