# frozen_string_literal: true

require_relative "../harness/model_file"

module Bench
  # Greedy decoding. Step 0 is a short first answer, and any other is the prompt and the tokens that are timed.
  class Smollm2 < Workload
    include ModelFile

    LAYERS = 30
    WIDTH = 576
    LAYER_WEIGHTS = LAYERS * WIDTH * (2 * WIDTH + 2 * 192 + 3 * 1536)
    EMBEDDING_WEIGHTS = 49_152 * WIDTH

    FIRST_PROMPT = 24
    FIRST_COUNT = 3

    # " the old ferry left the harbour with seven goats on board and then". After a full stop, a new line would tie.
    SENTENCE = [260, 1573, 31936, 2049, 260, 28899, 351, 4962, 20765, 335, 4411, 284, 965].freeze

    def self.form(name, title, **options)
      row "smollm2_#{name}", "SmolLM2-135M, #{title}", sizes: {prompt: 128, tokens: 32}, decoder: true, **options
    end

    # The model was trained in bfloat16, so its float32 weights need only 16 bits.
    form "float32", "float32", target: 0.9, bits: 16, arithmetic: "float32",
      file: "smollm2_onnx/model.onnx", peers: %w[onnxruntime]
    form "float16", "float16", target: 0.85, bits: 16, arithmetic: "float32",
      file: "smollm2_onnx/model_fp16.onnx", gguf: "smollm2-f16.gguf", peers: %w[onnxruntime llama_cpp]
    form "int8", "int8", target: 0.7, bits: 8, arithmetic: "int8",
      file: "smollm2_onnx/model_int8.onnx", gguf: "smollm2-q8_0.gguf", peers: %w[onnxruntime llama_cpp]
    # A scale for every 32 weights, in bfloat16 too, adds half a bit.
    form "4bit", "4 bits", target: 0.7, bits: 4.5, arithmetic: "int4",
      file: "smollm2_genai/model.onnx", gguf: "smollm2-q4_0.gguf"

    def inputs
      files = {"model" => options[:file], "gguf" => options[:gguf]}.compact.transform_values { |name| model_file(name) }
      files.merge(
        "first_prompt" => prompt(FIRST_PROMPT),
        "first_count" => Tensor.new(FIRST_COUNT),
        "prompt" => prompt(sizes[:prompt])
      )
    end

    def build(_session, inputs)
      model = TensorStreamRs::Model.load(inputs.fetch("model").to_binary)
      lambda do |step, &on_token|
        ids = inputs.fetch(step.zero? ? "first_prompt" : "prompt").to_a
        max_tokens = step.zero? ? FIRST_COUNT : sizes[:tokens] + 1
        model.generate(ids, max_tokens:, &on_token)
      end
    end

    def figures
      [
        Figure.new(key: :token, title: "#{title}, one token", target:, work: work_for(1)),
        Figure.new(key: :prompt, title: "the same, its prompt", target: 0.9, work: work_for(sizes[:prompt]))
      ]
    end

    private

    # The model goes on repeating a sentence by a wide margin, so every quantization picks the same tokens.
    def prompt(length) = Tensor.new(SENTENCE.cycle.first(length))

    # Only the last token needs logits. Attention is left out: it adds a few percent at the default sizes.
    def work_for(tokens)
      work(weights: LAYER_WEIGHTS + EMBEDDING_WEIGHTS, operations: 2 * (tokens * LAYER_WEIGHTS + EMBEDDING_WEIGHTS))
    end
  end
end
