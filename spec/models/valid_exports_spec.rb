# frozen_string_literal: true

# What ONNX's checker or ONNX Runtime would refuse or get wrong. `rake models:exports` gives them such files.
RSpec.describe "an exported file", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  let(:path) { scratch("model.onnx") }

  def export(x, y) = TensorStreamRs.export_onnx(path, inputs: {x:}, outputs: {y:})

  def answer(x) = TensorStreamRs::Model.load(path).predict({x:}, as: :tensor)["y"]

  def message = TensorStreamRs::Exchange::Onnx::SCHEMA.read(path)

  def nodes = message.dig(:graph, :node)

  def ops = nodes.map { |node| node[:op_type] }

  def attribute_names = nodes.flat_map { |node| node.fetch(:attribute, []) }.map { |attribute| attribute[:name] }

  def opset = message.dig(:opset_import, 0, :version)

  it "gives the angle of two infinities" do
    x = tf.placeholder(:float32, shape: [2])
    export(x, tf.atan2(tf.abs(x), x))

    expect(answer([Float::INFINITY, -Float::INFINITY]).to_a).to be_values([Math::PI / 4, 3 * Math::PI / 4], relative: 1e-6)
  end

  it "attends over an empty batch" do
    x = tf.placeholder(:float32, shape: [nil, 3, 4])
    export(x, tf.nn.scaled_dot_product_attention(x, x, x, causal: true))

    expect(answer(TensorStreamRs::Tensor.new(shape: [0, 3, 4])).shape).to eq([0, 3, 4])
  end

  # These answers are PyTorch's.
  describe "with attention whose scores are all minus infinity" do
    let(:keys) { tf.placeholder(:float32, shape: [1, nil, 1]) }

    def attention(values, **options) = tf.nn.scaled_dot_product_attention(tf.ones([1, 2, 1]), keys, values, **options)

    it "gives zeros for the first query of causal attention" do
      export(keys, attention(tf.constant([[[2.0], [3.0]]]), causal: true))

      expect(answer([[[-Float::INFINITY], [1]]]).to_a).to eq([[[0], [3]]])
    end

    it "gives zeros without any mask" do
      export(keys, attention(tf.constant([[[2.0]]])))

      expect(answer([[[-Float::INFINITY]]]).to_a).to eq([[[0], [0]]])
    end
  end

  describe "with strings" do
    let(:x) { tf.placeholder(:string, shape: [nil, 2]) }

    it "has the first opset that compares them" do
      export(x, tf.equal(x, "a"))

      expect(opset).to eq(19)
      expect(answer([%w[a b]]).to_a).to eq([[true, false]])
    end

    it "keeps the older opset if it only moves them" do
      export(x, tf.transpose(x))

      expect(opset).to eq(18)
    end

    it "gathers their rows by position" do
      export(x, tf.gather(x, [1]))

      expect(ops).to include("Range")
      expect(answer([%w[a b], %w[c d]]).to_a).to eq([%w[c d]])
    end
  end

  describe "with integers that an op does not take" do
    it "sums them in int64, and wraps the sum" do
      x = tf.placeholder(:uint8, shape: [2])
      export(x, tf.reduce_sum(x))

      expect(ops).to eq(%w[Cast ReduceSum Cast Identity])
      expect(answer([200, 100])).to eq(TensorStreamRs::Tensor.new(44, dtype: :uint8))
    end

    it "gives their own lowest as the maximum of none" do
      x = tf.placeholder(:int16, shape: [nil])
      export(x, tf.reduce_max(x))

      expect(answer([]).to_a).to eq(-32_768)
    end

    it "is refused if no wider type holds them" do
      x = tf.placeholder(:uint64, shape: [2])

      expect { export(x, tf.reduce_max(x)) }.to raise_value_error(/ReduceMax takes no uint64/)
    end
  end

  describe "with SAME windows over images of any size" do
    let(:x) { tf.placeholder(:float32, shape: [nil, nil, nil, 1]) }
    let(:filter) { tf.constant([1.0, -2.0, 3.0, 5.0], shape: [2, 2, 1, 1]) }

    {
      "a pool of one pixel" => ->(x, _) { TensorStream.nn.avg_pool(x, [1, 1, 1, 1], [1, 2, 2, 1], "SAME") },
      "an average that skips pixels" => ->(x, _) { TensorStream.nn.avg_pool(x, [1, 2, 2, 1], [1, 4, 3, 1], "SAME") },
      "a maximum that skips pixels" => ->(x, _) { TensorStream.nn.max_pool(x, [1, 2, 2, 1], [1, 4, 3, 1], "SAME") },
      "a filter that skips pixels" => ->(x, filter) { TensorStream.nn.conv2d(x, filter, [1, 4, 3, 1], "SAME") },
      "a dilated filter" => ->(x, filter) { TensorStream.nn.conv2d(x, filter, 2, "SAME", dilations: 2) }
    }.each do |kind, build|
      it "needs no auto_pad for #{kind}" do
        y = build.call(x, filter)
        export(x, y)

        expect(attribute_names).not_to include("auto_pad")
        [[4, 4], [5, 6]].each do |rows, columns|
          images = TensorStreamRs::Tensor.new((-rows * columns...0).to_a, shape: [1, rows, columns, 1], dtype: :float32)
          expect(answer(images)).to eq(tf.session.run(y, feed_dict: {x => images}, as: :tensor))
        end
      end
    end
  end

  it "convolves float64 with products" do
    x = tf.placeholder(:float64, shape: [1, 1, 3, 1])
    export(x, tf.nn.conv2d(x, tf.constant([1.0, 10.0], shape: [1, 2, 1, 1], dtype: :float64), 1, "SAME"))

    expect(ops).not_to include("Conv")
    expect(answer([[[[1], [2], [3]]]]).to_a.flatten).to eq([21, 32, 3])
  end

  describe "with a loop that stacks values" do
    let(:x) { tf.placeholder(:float32, shape: [nil, nil, 2]) }
    let(:no_rows) { TensorStreamRs::Tensor.new(shape: [0, 3, 2], dtype: :float32) }

    it "works out the shape of a map over no rows" do
      export(x, tf.map_fn(->(row) { tf.transpose(row) }, x))

      expect(ops).to include("If")
      expect(answer(no_rows).shape).to eq([0, 2, 3])
    end

    it "takes the shape of a scan over no rows from its state" do
      export(x, tf.scan(->(sum, row) { sum + row }, x, initializer: tf.reduce_sum(x, 0)))

      expect(ops).to include("If")
      expect(answer(no_rows).shape).to eq([0, 3, 2])
    end

    describe "and has a condition" do
      # What the block makes of each position below the length of `x`. Only an imported Loop stacks under a condition.
      def stack_of_positions
        _, stacks = TensorStreamRs::Ops::Loops::Assembly.new("loop").build(initial: [0]) do |(position), _rows|
          {condition: position < tf.shape(x)[0], results: [position + 1], stacked: [yield(position).op]}
        end
        stacks.first
      end

      # The shapes are those of NumPy's results, with no rows.
      {
        "a row" => [[0, 3, 2], ->(at) { x[at] }],
        "a gather along the last axis" => [[0, 3, 2], ->(at) { tf.gather(x[at], tf.stack([at, at]), axis: -1) }],
        "a gather by coordinates" => [[0, 1, 2, 3], ->(at) { tf.gather_nd(tf.transpose(x, [0, 2, 1]), tf.reshape(at, [1, 1])) }],
        "a product of rows" => [[0, 3, 3], ->(at) { tf.matmul(x[at], x[at - 1], transpose_b: true) }],
        "joined rows" => [[0, 6, 2], ->(at) { tf.concat([x[at], x[0]], 0) }]
      }.each do |item, (shape, body)|
        it "works out the shape of #{item}, though there is none to look up" do
          export(x, stack_of_positions { |position| instance_exec(position, &body) })

          expect(ops).to include("If")
          expect(answer(no_rows).shape).to eq(shape)
        end
      end

      it "does not try a body that could fail on its first position" do
        export(x, stack_of_positions { |position| tf.squeeze(tf.slice(x, tf.stack([position, 0, 0]), [1, -1, -1]), axis: [0]) })

        expect(ops).not_to include("If")
      end
    end

    it "needs no such branch if there are always rows" do
      x = tf.placeholder(:float32, shape: [2, nil])
      export(x, tf.map_fn(->(row) { -row }, x))

      expect(ops).not_to include("If")
    end
  end

  it "is refused for an input of unknown rank" do
    x = tf.placeholder(:float32)

    expect { export(x, tf.reduce_sum(x)) }.to raise_value_error(/rank of x.*give it a shape/)
  end

  it "declares the rank of the coordinates that where finds" do
    x = tf.placeholder(:boolean, shape: [nil])
    export(x, tf.where(x))

    expect(TensorStreamRs::Model.load(path).outputs.first[:shape]).to eq(["y_0", 1])
  end
end
