# frozen_string_literal: true

require "stringio"

# A decoder of one layer, with its attention written out as Optimum's files have it. Four heads of queries share two of
# keys. Each node is named after its output, and `changes` replaces or adds nodes by that name.
class TinyDecoder
  VOCABULARY = 16
  POSITIONS = 24
  PASTS = %w[past_key_values.0.key past_key_values.0.value].freeze
  PRESENTS = %w[present.0.key present.0.value].freeze
  Onnx = TensorStreamRs::Exchange::Onnx

  MATRICES = {
    "words" => [VOCABULARY, 8], "places" => [POSITIONS, 8], "wq" => [8, 8], "wk" => [8, 4], "wv" => [8, 4],
    "wo" => [8, VOCABULARY]
  }.freeze
  INTEGERS = {
    "0" => 0, "1" => 1, "[0]" => [0], "[1]" => [1], "[2]" => [2], "[3]" => [3], "[4]" => [4], "[-1]" => [-1],
    "[1, 2]" => [1, 2], "[1, 3]" => [1, 3], "ones" => [1] * 5, "minus_ones" => [-1] * 5,
    "by_head" => [0, 0, -1, 2], "joined" => [0, 0, 8]
  }.freeze
  FLOATS = {"0.0" => 0, "0.5" => 0.5, "0.8" => 0.8, "-inf" => -Float::INFINITY, "lowest" => -3.4e38}.freeze

  # @param inside [Symbol] the type of its arithmetic
  # @param outside [Symbol] the type of its caches and its logits
  # @param form [Symbol] `:cached`, `:uncached`, or `:merged` for an If that chooses between those
  # @param changes [Hash{String => Array}] an op, its inputs and perhaps its attributes
  # @param encoder [Boolean] whether it also takes an encoder's states, and has a cache of what it makes of them
  def initialize(inside: :float32, outside: inside, form: :cached, changes: {}, encoder: false, opset: 18)
    @encoder = encoder
    @inside = inside
    @outside = outside
    @form = form
    @changes = changes
    @opset = opset
  end

  def model = TensorStreamRs::Model.load(StringIO.new(bytes))

  def bytes
    graph = {name: "decoder", node: messages(main_nodes), initializer: weights, input: inputs, output: outputs}
    opset_import = [{domain: "", version: @opset}, {domain: "com.microsoft", version: 1}]
    Onnx::SCHEMA.dump({ir_version: 8, opset_import:, graph:})
  end

  private

  def port(...) = Onnx::Messages.port(...)

  def cast(name, type) = ["Cast", [name], {to: Onnx::TYPES.index(type)}]

  def inputs
    ports = %w[input_ids position_ids].map { |name| port(name, :int64, %w[batch new]) }
    ports << port("attention_mask", :int64, %w[batch total])
    ports += PASTS.map { |name| port(name, @outside, ["batch", 2, "past", 2]) } unless @form == :uncached
    ports << port("use_cache_branch", :boolean, [1]) if @form == :merged
    ports << encoder_port("encoder_hidden_states") if @encoder
    ports << encoder_port("past_key_values.0.encoder.key") if @encoder && @form != :uncached
    ports
  end

  def encoder_port(name) = port(name, @outside, ["batch", 1, "source", 2])

  def outputs
    presents = PRESENTS.map { |name| port(name, @outside, ["batch", 2, "total", 2]) }
    presents << encoder_port("present.0.encoder.key") if @encoder
    [port("logits", @outside, ["batch", "new", VOCABULARY]), *presents]
  end

  def weights
    random = Random.new(5)
    tensors = MATRICES.transform_values { |shape| TensorStreamRs::Tensor.new(shape:) { random.rand(-16..16) / 16.0 } }
    tensors.merge!(FLOATS.transform_values { |number| TensorStreamRs::Tensor.new(number, dtype: :float32) })
    tensors.transform_values! { |tensor| tensor.cast(@inside) }
    tensors.merge!(INTEGERS.transform_values { |value| TensorStreamRs::Tensor.new(value, dtype: :int64) })
    tensors.map { |name, tensor| Onnx::Messages.tensor(tensor, name) }
  end

  def messages(nodes)
    nodes.map do |name, (full_op, inputs, attributes)|
      domain, _, op = full_op.rpartition(".")
      Onnx::Messages.node(op, inputs, Array(name), attributes || {}).merge(domain:)
    end
  end

  def main_nodes
    results = %w[logits_inside all_k all_v]
    results << "encoder_k" if @encoder
    nodes = (@form == :uncached) ? {} : {"past_k" => cast(PASTS[0], @inside), "past_v" => cast(PASTS[1], @inside)}
    if @form == :merged
      branches = {then_branch: branch(results, cached: true), else_branch: branch(results, cached: false)}
      results = results.map { |name| "chosen_#{name}" }
      nodes[results] = ["If", ["use_cache_branch"], branches]
    else
      nodes.merge!(layer(cached: @form == :cached))
    end
    nodes.merge(outputs.zip(results).to_h { |output, result| [output[:name], cast(result, @outside)] })
  end

  def branch(results, cached:)
    {name: "branch", node: messages(layer(cached:)), output: results.map { |name| port(name, @inside, nil) }}
  end

  def layer(cached:)
    caches = %w[k v].to_h do |part|
      ["all_#{part}", cached ? ["Concat", ["past_#{part}", part], {axis: -2}] : ["Identity", [part]]]
    end
    parts = [embedding, *%w[q k v].map { |part| projection(part) }, caches, repeat("k"), repeat("v"), mask, attention]
    parts << encoder_part(cached:) if @encoder
    parts.reduce(:merge).merge(@changes).compact
  end

  # As in Optimum's files, the present of the branch with caches is empty.
  def encoder_part(cached:)
    past = "past_key_values.0.encoder.key"
    {
      "encoder_k" => cached ? ["Slice", [past, "[0]", "[0]", "[0]"]] : ["Neg", ["encoder_hidden_states"]],
      "summary" => ["ReduceSum", [cached ? past : "encoder_k"], {keepdims: 0}],
      "placed" => ["Add", %w[word place]],
      "x" => ["Add", %w[placed summary]]
    }
  end

  def embedding
    {
      "word" => ["Gather", %w[words input_ids]],
      "place" => ["Gather", %w[places position_ids]],
      "x" => ["Add", %w[word place]]
    }
  end

  def projection(part)
    {
      "flat_#{part}" => ["MatMul", ["x", "w#{part}"]],
      "split_#{part}" => ["Reshape", ["flat_#{part}", "by_head"]],
      part => ["Transpose", ["split_#{part}"], {perm: [0, 2, 1, 3]}]
    }
  end

  def repeat(part)
    {
      "shape_#{part}" => ["Shape", ["all_#{part}"]],
      "batch_#{part}" => ["Gather", ["shape_#{part}", "[0]"]],
      "length_#{part}" => ["Gather", ["shape_#{part}", "[2]"]],
      "wanted_#{part}" => ["Concat", ["batch_#{part}", "[2]", "[2]", "length_#{part}", "[2]"], {axis: 0}],
      "unstated_#{part}" => ["Equal", ["wanted_#{part}", "minus_ones"]],
      "stated_#{part}" => ["Where", ["unstated_#{part}", "ones", "wanted_#{part}"]],
      "spaced_#{part}" => ["Unsqueeze", ["all_#{part}", "[2]"]],
      "copied_#{part}" => ["Expand", ["spaced_#{part}", "stated_#{part}"]],
      "by_query_#{part}" => ["Concat", ["batch_#{part}", "[4]", "length_#{part}", "[2]"], {axis: 0}],
      "repeated_#{part}" => ["Reshape", ["copied_#{part}", "by_query_#{part}"]]
    }
  end

  def mask
    {
      "mask_shape" => ["Shape", ["attention_mask"]],
      "total" => ["Gather", %w[mask_shape 1]],
      "key_places" => ["Range", %w[0 total 1]],
      "query_places" => ["Unsqueeze", ["position_ids", "[1, 3]"]],
      "earlier" => ["LessOrEqual", %w[key_places query_places]],
      "padding" => ["Unsqueeze", ["attention_mask", "[1, 2]"]],
      "unpadded" => cast("padding", :boolean),
      "whole_mask" => ["And", %w[earlier unpadded]],
      "repeated_shape" => ["Shape", ["repeated_k"]],
      "key_count" => ["Gather", ["repeated_shape", "[2]"]],
      "visible" => ["Slice", ["whole_mask", "[0]", "key_count", "[3]"]],
      "bias" => ["Where", %w[visible 0.0 -inf]]
    }
  end

  def attention
    {
      "scaled_q" => ["Mul", %w[q 0.8]],
      "turned_k" => ["Transpose", ["repeated_k"], {perm: [0, 1, 3, 2]}],
      "scaled_k" => ["Mul", %w[turned_k 0.8]],
      "scores" => ["MatMul", %w[scaled_q scaled_k]],
      "masked" => ["Add", %w[scores bias]],
      "weights" => ["Softmax", ["masked"], {axis: -1}],
      "unseen" => ["IsNaN", ["weights"]],
      "guarded" => ["Where", %w[unseen 0.0 weights]],
      "attended" => ["MatMul", %w[guarded repeated_v]],
      "by_position" => ["Transpose", ["attended"], {perm: [0, 2, 1, 3]}],
      "mixed" => ["Reshape", %w[by_position joined]],
      "hidden" => ["Add", %w[x mixed]],
      "logits_inside" => ["MatMul", %w[hidden wo]]
    }
  end
end
