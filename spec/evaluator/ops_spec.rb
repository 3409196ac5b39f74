# frozen_string_literal: true

require "json"

RSpec.describe "TensorStream's ops", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  def started_at(value, **options) = tf.variable(value, **options).tap { started }

  # One update, from a weight of 1, slots of 0.5 and a gradient of 2.
  def update(name, slots, *inputs) = op(name, started_at([1.0]), *Array.new(slots) { started_at([0.5]) }, *inputs)

  def restored(save, restore)
    v, path = started_at([-1, 2], dtype: :int32), scratch("model.ckpt")
    [op(save, path, v), v.assign([0, 0]), op(restore, path, v.name)].each { |step| tf.session.run(step) }
    v
  end

  def moments(values) = [tf.reduce_mean(values), tf.reduce_mean(values * values)].map { |moment| tf.round(moment * 10.0) }

  # The ops that NumPy has no counterpart of, and the names of TensorStream 0.8: an expression, and its value.
  others = {
    const: ['[c(0.1, dtype: :float16), c(300, dtype: :uint8), c([["é", ""]]), c([true])]', [0.0999755859375, 44, [["é", ""]], [true]]],
    placeholder: ["x = tf.placeholder(:int8); c(tf.session.run(x, feed_dict: {x => [-1.9, 127]}))", [-1, 127]],
    variable_v2: ['[started_at("a"), started_at([1, 3]), started_at([true])]', ["a", [1, 3], [true]]],
    variable: ["op(:variable, var_name: started_at(2.5).name, data_type: :float32)", 2.5],
    assign: ["started_at([1.0]).assign([4.0])", [4.0]],
    assign_add: ["started_at(250, dtype: :uint8).assign_add(10)", 4],
    assign_sub: ["started_at([1.0, 2.0]).assign_sub(0.5)", [0.5, 1.5]],
    apply_gradient_descent: ["update(:apply_gradient_descent, 0, 0.1, [2.0])", [0.8]],
    apply_momentum: ["update(:apply_momentum, 1, 0.1, [2.0], 0.9)", [1 - 0.1 * 2.45]],
    apply_adagrad: ["update(:apply_adagrad, 1, 0.1, [2.0])", [1 - 0.2 / Math.sqrt(4.5)]],
    apply_adadelta: ["update(:apply_adadelta, 2, 0.1, 0.5, 0.25, [2.0])", [1 - 0.2 * Math.sqrt(0.75 / 2.5)]],
    apply_adam: ["update(:apply_adam, 2, 0.5, 0.75, 0.1, 0.5, 0.75, 0.25, [2.0])", [1 - 0.1 * 1.25 / (Math.sqrt(1.375) + 0.25)]],
    apply_rms_prop: ["update(:apply_rms_prop, 2, 0.1, 0.5, 0.5, 0.25, [2.0])", [0.75 - 0.2 / Math.sqrt(2.5)]],
    apply_centered_rms_prop: ["update(:apply_centered_rms_prop, 3, 0.1, 0.5, 0.5, 0.25, [2.0])", [0.75 - 0.2 / Math.sqrt(2.5 - 1.25**2)]],
    assert_equal: ['tf.assert_equal(c([["a"], ["a"]]), c("a"))', nil],
    check_numerics: ['tf.check_numerics(c([1.0]), "here")', [1.0]],
    case: ["tf.case(c(false) => c(1), c(true) => c(2), :default => c(3))", 2],
    cond: ["[true, false].map { |flag| op(:cond, c(1), c(2), pred: c(flag)) }", [1, 2]],
    case_grad: ["[0, -1].map { |branch| op(:case_grad, branch, [true], c([1.0]), c([3.0])) }", [[3.0], [0.0]]],
    flow_group: ["tf.group([c(1), [c(2)]])", nil],
    no_op: ["op(:no_op, c(1), c([2.0]))", [1, [2.0]]],
    print: ["expect($stdout).to receive(:puts).with('at [2]'); tf.print(c(1), c([2]), message: 'at')", 1],
    save_ts: ["restored(:save_ts, :restore_v2)", [-1, 2]],
    save_v2: ["restored(:save_v2, :restore_ts)", [-1, 2]],
    restore_ts: ["restored(:save_ts, :restore_ts)", [-1, 2]],
    restore_v2: ["restored(:save_v2, :restore_v2)", [-1, 2]],
    random_uniform: ["moments(tf.random_uniform([100_000], minval: -3, maxval: 3, seed: 1))", [0.0, 30.0]],
    random_standard_normal: ["moments(tf.random_normal([100_000], mean: 1.0, stddev: 0.5**0.5, seed: 1))", [10.0, 15.0]],
    truncated_normal: ["moments(tf.truncated_normal([100_000], seed: 1))", [0.0, 8.0]],
    glorot_uniform: ["moments(op(:glorot_uniform, shape: [5, 5, 40, 60], seed: 1) * 50.0)", [0.0, 20.0]],
    encode_png: ["tf.image.encode_png(c([[[1]]], dtype: :uint8)).then { |png| c(png.eval[1, 3].encode('UTF-8')) }", "PNG"],
    decode_png: ["tf.image.decode_png(tf.image.encode_png(c([[[1, 2, 3]]], dtype: :uint8)), channels: 3)", [[[1, 2, 3]]]],
    decode_jpg: ["tf.shape(tf.image.decode_jpeg(File.binread(fixture('images/gray.jpg'))))[2]", 3]
  }
  table = JSON.parse(File.read("#{__dir__}/../fixtures/cases/numpy.json", encoding: "UTF-8"), allow_nan: true).group_by { |row| row.first.to_sym }

  it "has every op of the Ruby evaluator, and a row for each" do
    # Other specs register ops of their own.
    ours = ->(entry) { entry[:block].source_location.first.match?(%r{/(tensor_stream/evaluator|lib/tensor_stream_rs)/}) }
    shipped = TensorStream::Evaluator::RubyEvaluator.ops.select { |_, entry| ours.call(entry) }.keys
    expect(shipped.size).to be >= 139
    expect(shipped - TensorStream::Evaluator::RustEvaluator.ops.keys).to be_empty
    expect(shipped + %i[cond variable save_v2 restore_v2] - table.keys - others.keys).to be_empty
  end

  others.each do |name, (expression, wanted)|
    it(name.to_s) { expect(tf.session(:rust_evaluator).run(instance_eval(expression))).to be_values(wanted) }
  end

  def tensor((dtype, shape, values)) = TensorStreamRs::Tensor.new(values, dtype: dtype.to_sym).reshape(shape)

  # Constants are folded while planning, and feeds are not.
  def result(expression, inputs, fed)
    nodes = inputs.map { |input| fed ? tf.placeholder(input.dtype, shape: input.shape) : c(input) }
    fetch = instance_eval("->(a = nil, b = nil, d = nil) { #{expression} }", __FILE__, __LINE__).call(*nodes)
    tf.session(:rust_evaluator).run(fetch, feed_dict: fed ? nodes.zip(inputs).to_h : {}, as: :tensor)
  end

  def compare(have, wanted, about)
    return wanted["outputs"].each_with_index { |output, at| compare(have.fetch(at), output, about) } if wanted.is_a?(Hash)

    dtype, shape, values = wanted
    relative = {"float16" => 1e-3, "float32" => 2e-6}.fetch(dtype, 1e-13)
    expect([about, have.dtype.to_s, have.shape, have.reshape([-1]).to_a]).to be_values([about, dtype, shape, values], relative:)
  end

  table.each do |name, rows|
    it "#{name} agrees with NumPy", :aggregate_failures do
      rows.product([true, false]) do |(_, expression, inputs, wanted), fed|
        about = "#{expression} of #{inputs}"
        have = result(expression, inputs.map { |input| tensor(input) }, fed)
        (wanted == "error") ? expect([about, have]).to(eq([about, :error])) : compare(have, wanted, about)
      rescue *Graphs::FAILURES => error
        expect(wanted).to eq("error"), "#{about}: #{error.message}"
      end
    end
  end
end
