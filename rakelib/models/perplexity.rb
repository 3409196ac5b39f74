# frozen_string_literal: true

require "json"

# A decoder's perplexity on a text, by `predict`, with its cache fed back by hand.
class Perplexity
  PAST = "past_key_values."

  # @param folder [String] the model's, where onnxruntime-genai's builder puts its settings
  def initialize(model, folder)
    @model = model
    @folder = folder
    @input_names = model.inputs.map { |input| input[:name] }
  end

  # @param chunk [Integer] how many tokens each run reads
  def of(ids, chunk:)
    @cache = empty_cache
    @length = 0
    losses = ids.each_cons(2).each_slice(chunk).flat_map do |pairs|
      context, following = pairs.transpose
      logits = read(context)
      following.each_with_index.map { |id, position| loss(logits[0, position].to_a, id) }
    end
    Math.exp(losses.sum / losses.size)
  end

  private

  def read(ids)
    total = @length + ids.size
    offered = {"input_ids" => [ids], "attention_mask" => [[1] * total], "position_ids" => [(@length...total).to_a]}
    results = @model.predict(offered.slice(*@input_names).merge(@cache), as: :tensor)
    @cache = @cache.to_h { |name, _| [name, results.fetch(name.sub(PAST, "present."))] }
    @length = total
    results.fetch("logits")
  end

  def loss(logits, id)
    largest = logits.max
    Math.log(logits.sum { |logit| Math.exp(logit - largest) }) + largest - logits[id]
  end

  def empty_cache
    @model.inputs.select { |input| input[:name].start_with?(PAST) }.to_h do |input|
      _, heads, _, width = input[:shape]
      width = genai_head_width unless width.is_a?(Integer)
      [input[:name], TensorStreamRs::Tensor.new(shape: [1, heads, 0, width], dtype: input[:type])]
    end
  end

  def genai_head_width
    JSON.parse(File.read(File.join(@folder, "genai_config.json"))).dig("model", "decoder", "head_size")
  end
end
