# frozen_string_literal: true

RSpec.describe "products of quantized integers" do
  include Graphs

  include_context "with files"

  let(:random) { Random.new(1) }
  let(:left) { Array.new(3) { Array.new(301) { [0, 255, random.rand(256)].sample(random:) } } }
  let(:right) { Array.new(301) { Array.new(37) { [-128, 127, random.rand(-128..127)].sample(random:) } } }
  let(:column_zeros) { Array.new(37) { random.rand(-128..127) } }
  let(:x) { tf.placeholder(:uint8, shape: [nil, 301]) }

  def constant(values, dtype) = tf.constant(TensorStreamRs::Tensor.new(values, dtype:))

  def product(left_zero)
    tf._op(:quantized_mat_mul, x, constant(right, :int8), constant(left_zero, :uint8), constant(column_zeros, :int8))
  end

  def in_ruby(rows, row_zeros)
    rows.zip(row_zeros).map do |row, row_zero|
      right.transpose.zip(column_zeros).map do |column, column_zero|
        row.zip(column).sum { |a, b| (a - row_zero) * (b - column_zero) }
      end
    end
  end

  def exported(y)
    path = scratch("product.onnx")
    TensorStreamRs.export_onnx(path, inputs: {x:}, outputs: {y:})
    path
  end

  %i[ruby tensorflow].each do |numerics|
    describe "under #{numerics} numerics", numerics: do
      it "are exact in a model, for one row and for several" do
        outputs = TensorStreamRs.import_onnx(exported(product(9)), inputs: {x:})
        session = tf.session

        expect(session.run(outputs["y"], feed_dict: {x => left})).to eq(in_ruby(left, [9, 9, 9]))
        expect(session.run(outputs["y"], feed_dict: {x => left.first(1)})).to eq(in_ruby(left.first(1), [9]))
      end

      it "keep their scale and their zero point in an export" do
        real = tf._op(:dequantize, product(9), constant(0.5, :float32), constant(-4, :int32))
        model = TensorStreamRs::Model.load(exported(real))

        expected = in_ruby(left, [9, 9, 9]).map { |row| row.map { |sum| (sum + 4) * 0.5 } }
        expect(model.predict({x: left})["y"]).to eq(expected)
      end
    end
  end

  describe "with a zero point for each row", numerics: :tensorflow do
    let(:y) { product([[0], [255], [7]]) }

    it "are exact" do
      expect(tf.session.run(y, feed_dict: {x => left})).to eq(in_ruby(left, [0, 255, 7]))
    end

    it "are exact in an export" do
      model = TensorStreamRs::Model.load(exported(y))

      expect(model.predict({x: left})["y"]).to eq(in_ruby(left, [0, 255, 7]))
    end
  end
end
