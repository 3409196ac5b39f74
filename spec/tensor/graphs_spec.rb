# frozen_string_literal: true

require "numo/narray"

RSpec.describe "Tensors in graphs" do
  def tensor(...) = TensorStreamRs::Tensor.new(...)

  let(:ts) { TensorStream }
  let(:grid) { tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]) }

  it "makes a constant of the tensor's shape and type" do
    constant = ts.constant(Numo::Int16.zeros(2, 3), name: "grid")
    expect([constant, constant.op].map { |node| [node.name, node.shape.shape, node.rank, node.data_type] }).to all(eq(["grid", [2, 3], 2, :int16]))
    expect(ts.variable(grid.cast(:uint8)).then { |variable| [variable.shape.shape, variable.data_type] }).to eq([[2, 3], :uint8])
    expect(ts.reshape(grid, tensor([3, 2])).shape.shape).to eq([3, 2])
    expect { ts.constant(grid, shape: [4]) }.to raise_error(TensorStream::ValueError, /cannot reshape/)
  end

  it "builds no Array for a large one" do
    table = tensor(shape: [5000, 2])
    ts.gradients(ts.variable(table) * table, ts.trainable_variables)
    before = GC.stat(:total_allocated_objects)
    weights = ts.variable(table)
    ts.gradients(ts.reduce_sum(weights * table), [weights])
    ts.group([weights.assign(table), ts.global_variables_initializer])
    expect(GC.stat(:total_allocated_objects) - before).to be < 5000
  end

  it "writes a large one as pbtxt" do
    values = Array.new(2000) { |index| index * 0.5 }
    native, plain = [tensor(values), values].map { |value| TensorStream::Graph.create_default.then { TensorStream::Pbtext.new.get_string(ts.constant(value)) } }
    expect(native[/tensor_content.*/].to_s).to eq(plain[/tensor_content.*/])
  end

  %i[ruby_evaluator rust_evaluator].each do |evaluator|
    context "on the #{evaluator}" do
      let(:session) { ts.session(evaluator) }

      it "is independent of its source, and of what is fetched" do
        array = Numo::Int32[1, 2]
        constants = [ts.constant(grid), ts.constant(array)]
        grid[0, 0] = array[0] = 9
        session.run(constants.last)[0] = 9
        expect(constants.map { |constant| session.run(constant) }).to eq([[[1, 2, 3], [4, 5, 6]], [1, 2]])
      end

      it "takes a type and a shape" do
        expect(session.run(ts.constant(grid, dtype: :int32, shape: [3, 2]) + 0)).to eql([[1, 2], [3, 4], [5, 6]])
        expect(session.run(ts.constant(tensor(2), dtype: :float32, shape: [2]) + 0)).to eql([2.0, 2.0])
        expect(session.run(ts.identity([grid[1], grid[0]]))).to eq([[4, 5, 6], [1, 2, 3]])
      end

      it "is any op's argument" do
        expect(session.run(ts.matmul(ts.constant([[1.0, 1.0]]), grid))).to eq([[5, 7, 9]])
        expect(session.run(ts.constant([1.0]) * Numo::DFloat[0.5])).to eq([0.5])
        expect(session.run(ts.constant([1, 3]) * tensor([0.5, 0.5]))).to eq([0.5, 1.5])
        expect(session.run(ts.constant([1, 3]) < Numo::Int64[2, 2])).to eq([true, false])
        expect(session.run(ts.reduce_sum(grid, tensor([1])))).to eq([6, 15])
        expect(session.run(ts.gather(grid, Numo::Int64[1]))).to eq([[4, 5, 6]])
      end

      it "initializes and is assigned to a variable" do
        variables = [ts.variable(grid), ts.get_variable("a", initializer: grid), ts.get_variable("b", initializer: ts.constant_initializer(grid))]
        session.run(ts.global_variables_initializer)
        expect(variables.map { |variable| session.run(variable) }).to all(eq(grid.to_a))
        session.run(variables.first.assign(Numo::Int32.ones(2, 3)))
        session.run(variables.first.assign_add(grid))
        expect(session.run(variables.first)).to eql([[2.0, 3.0, 4.0], [5.0, 6.0, 7.0]])
      end

      it "survives YAML" do
        ts.add(grid, grid, name: "twice")
        text = TensorStream::Yaml.new.get_string(ts.get_default_graph)
        loaded = TensorStream::YamlLoader.new(TensorStream::Graph.create_default).load_from_string(text)
        expect(session.run(loaded["twice"])).to eq([[2, 4, 6], [8, 10, 12]])
      end
    end
  end
end
