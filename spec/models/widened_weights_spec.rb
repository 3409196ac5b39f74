# frozen_string_literal: true

# Every weight and input here is a small multiple of a power of two, so float32 sums them exactly.
RSpec.describe "float32 weights that were widened from bfloat16" do
  include_context "with files"

  let(:onnx) { TensorStreamRs::Exchange::Onnx }
  let(:random) { Random.new(1) }

  def matrix(rows, columns, &) = Array.new(rows) { Array.new(columns, &) }

  def dot(a, b) = a.zip(b).sum { |x, y| x * y }

  def initializer(name, values, dtype) = onnx::Messages.tensor(TensorStreamRs::Tensor.new(values, dtype:), name)

  def model_file(nodes, initializers)
    graph = {
      node: nodes,
      initializer: initializers,
      input: [onnx::Messages.port("ids", :int64, ["count"])],
      output: [onnx::Messages.port("y", :float32, nil)]
    }
    opsets = [{version: 21}, {domain: "com.microsoft", version: 1}]
    scratch("model.onnx", onnx::SCHEMA.dump({ir_version: 10, opset_import: opsets, graph:}))
  end

  # Each model looks up rows of a table, and multiplies them by the same table.
  def expected(table, ids) = ids.map { |id| table.map { |row| dot(table[id], row) } }

  def product_inputs(model)
    steps = TensorStreamRs.profile { model.predict({ids: [0]}) }.rows.map(&:step)
    steps.find { |step| step.kernel.include?("mat_mul") }.inputs
  end

  describe "in a matrix" do
    let(:table) { matrix(96, 64) { random.rand(-8..8) / 4.0 } }

    def path
      nodes = [
        onnx::Messages.node("Gather", %w[table ids], ["rows"], {}),
        onnx::Messages.node("Gemm", %w[rows table], ["y"], {transB: 1})
      ]
      model_file(nodes, [initializer("table", table, :float32)])
    end

    context "when it is large" do
      let(:table) { matrix(256, 64) { 0.5 } }

      it "leave no floats behind" do
        TensorStreamRs::Model.load(path)

        expect(TensorStreamRs::Native.idle_bytes).to eq(0)
      end
    end

    it "are read in 16 bits, and give the same results" do
      model = TensorStreamRs::Model.load(path)

      expect(product_inputs(model)).to include("uint16[96, 64]")
      expect(model.predict({ids: [95]})["y"]).to eq(expected(table, [95]))
      expect(model.predict({ids: [*0..19]})["y"]).to eq(expected(table, [*0..19]))
    end

    {first: [0, 0], last: [95, 63]}.each do |which, (row, column)|
      it "keep every bit if the #{which} one needs more" do
        table[row][column] = 1 + 2.0**-23
        model = TensorStreamRs::Model.load(path)

        expect(model.predict({ids: [row]}, output_names: ["rows"])["rows"][0][column]).to eq(1 + 2.0**-23)
      end
    end

    it "become float32 variables", numerics: :tensorflow do
      imported = TensorStreamRs.import_onnx(path, trainable: true)
      session = TensorStream.session
      session.run(TensorStream.global_variables_initializer)

      expect(session.run(imported["table"], as: :tensor)).to eq(TensorStreamRs::Tensor.new(table, dtype: :float32))
    end
  end

  describe "as the scales of 4-bit blocks" do
    let(:rows) { 2050 }
    let(:block_size) { 32 }
    let(:levels) { matrix(rows, blocks * block_size) { random.rand(16) } }
    let(:scales) { matrix(rows, blocks) { random.rand(1..7) / 8.0 } }

    def table
      levels.zip(scales).map do |row, row_scales|
        row.each_with_index.map { |level, column| (level - 8) * row_scales[column / block_size] }
      end
    end

    def microsoft(op, inputs, output, **attributes)
      onnx::Messages.node(op, inputs, [output], attributes).merge(domain: "com.microsoft")
    end

    def model
      nodes = [
        microsoft("GatherBlockQuantized", %w[table ids scales], "rows", block_size:),
        microsoft("MatMulNBits", %w[rows table scales], "y", K: blocks * block_size, N: rows, block_size:)
      ]
      bytes = levels.map { |row| row.each_slice(2).map { |low, high| high * 16 + low } }
      initializers = [initializer("table", bytes, :uint8), initializer("scales", scales, :float32)]
      TensorStreamRs::Model.load(model_file(nodes, initializers))
    end

    {2 => "uint16", 3 => "float32"}.each do |count, stored|
      context "with #{count} blocks in a row" do
        let(:blocks) { count }

        it "are read as #{stored}, and give the same results" do
          loaded = model

          expect(product_inputs(loaded)).to include("#{stored}[#{rows}, #{count}]")
          expect(loaded.predict({ids: [2049]})["y"]).to eq(expected(table, [2049]))
          expect(loaded.predict({ids: [*0..3]})["y"]).to eq(expected(table, [*0..3]))
        end
      end
    end
  end
end
