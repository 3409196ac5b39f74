# frozen_string_literal: true

require "json"
require_relative "../../rakelib/docs/functions"

RSpec.describe "the declared signatures" do
  signatures = TensorStreamRs::Signatures
  entries = signatures.sections.values.flatten(1)
  declared = entries.grep(signatures::Signature).to_h { |signature| [signature.label, signature] }
  second_names = entries.grep(Array).to_h

  def tf = TensorStream

  it "are those in the manual" do
    expect(File.read(File.expand_path("../../docs/functions.md", __dir__))).to eq(FunctionsPage.text)
  end

  it "cover every public function" do
    helpers = [TensorStream::OpHelper, TensorStream::StringHelper, TensorStreamRs::Patches::Names, Class].flat_map(&:instance_methods) + Object.methods - [:print]
    helpers += %i[__v_scope_name __version__ apply_data_type_coercion cast_axis check_allowed_types check_data_types check_if_dense float32]
    # No evaluator has `sec`, and the rest take no arguments.
    helpers += %i[sec executing_eagerly? image layers math nn program train version _clip _embedding_lookup_and_transform _rank]
    functions = ["", "nn", "image", "train", "math"].flat_map do |group|
      inherited = %w[image train].include?(group) ? tf.methods : %i[floor_div print]
      own = group.empty? ? tf.methods : tf.public_send(group).methods - inherited
      (own - helpers).map { |name| "#{group}.#{name}".delete_prefix(".") }
    end
    expect(functions - declared.keys - second_names.keys).to be_empty
  end

  it "take every keyword of the functions behind them" do
    lost = declared.flat_map do |label, signature|
      owner, name = signatures.locate(label)
      layers = Enumerator.produce(owner.instance_method(name)) { |method| method.super_method or raise StopIteration }
      keywords = layers.select { |method| method.source_location&.first&.include?("tensor_stream") }.flat_map(&:parameters).filter_map { |kind, key| key if kind in :key | :keyreq }
      (keywords - signature.parameters.flat_map(&:names)).map { |key| "#{label} #{key}" }
    end
    expect(lost).to be_empty
  end

  describe "beside TensorFlow's" do
    # What comes after these in TensorFlow is about layouts, resources and sharding, or is a second name.
    ends = {
      "get_variable" => "use_resource", "variable_scope" => "reuse", "Variable" => "dtype", "Train::Saver.new" => "name", "train.Saver" => "name",
      "Train::Saver#save" => "strip_default_attrs", "matmul" => "b_is_sparse", "linalg.matmul" => "b_is_sparse", "train.latest_checkpoint" => "checkpoint_dir"
    }
    unsupported = %w[layout bad_indices_policy preferred_dtype dtype_hint beta index_type config device_policy execution_mode use_own_namescope_for_non_slot_vars skip_gradients_aggregation read_value sparse_gradient]

    JSON.parse(File.read(File.expand_path("../fixtures/tensorflow/signatures.json", __dir__))).each do |label, theirs|
      it "has the arguments of #{label} in their order" do
        target = label
        target = second_names[target] while second_names.key?(target)
        ours = declared.fetch(target).parameters.map { |parameter| parameter.names.map(&:to_s) }
        wanted = theirs.take((theirs.index(ends[label]) || theirs.size) + 1) - (unsupported - ours.flatten)
        places = wanted.map { |name| ours.index { |names| names.include?(name) } }.uniq
        expect(places).to eq(places.each_index.to_a), "#{wanted} against #{ours}"
      end
    end
  end

  {
    "tf.reduce_mean(x, axes: 1)" => "reduce_mean has no keyword axes; it takes input_tensor, axis,",
    "tf.reduce_sum(x, 0, axis: 1)" => "reduce_sum got two values for axis or reduction_indices",
    "tf.concat([x, x])" => "concat needs axis",
    "tf.square(x, 'a', 'b')" => "square takes at most 2 arguments by position, not 3",
    "tf.get_variable('a', [1], regularizer: 1)" => "get_variable does not support regularizer: 1",
    "tf.train.Saver(keep: 3)" => "Train::Saver.new has no keyword keep",
    "tf.train.AdamOptimizer(lr: 3)" => "Train::AdamOptimizer.new has no keyword lr",
    "tf.session.run(x, feed: {x => 1})" => "run has no keyword feed",
    "x.eval(feed: {x => 1})" => "Tensor#eval has no keyword feed"
  }.each do |source, message|
    it "refuses #{source}" do
      scope = binding.tap { |own| own.local_variable_set(:x, tf.constant([[1.0]])) }
      expect { scope.eval(source) }.to raise_error(TensorStream::ValueError, a_string_starting_with(message))
    end
  end

  it "take a last Hash for keywords, and nil for a default" do
    expect(tf.stop_gradient(1.0, {name: "still"}).name).to eq("still")
    expect(tf.reduce_sum([[1, 2]], nil, nil, axis: 1).eval).to eq([3])
  end
end
