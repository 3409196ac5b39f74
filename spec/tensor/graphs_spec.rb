# frozen_string_literal: true

require "numo/narray"

RSpec.describe "A Tensor in a graph" do
  include Graphs

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  let(:grid) { tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]) }

  it "gives a constant its shape and type" do
    constant = c(Numo::Int16.zeros(2, 3), name: "grid")

    [constant, constant.op].each do |node|
      expect(node).to have_attributes(name: "grid", rank: 2, data_type: :int16)
      expect(node.shape.shape).to eq([2, 3])
    end
  end

  it "gives a variable its shape and type" do
    variable = tf.variable(grid.cast(:uint8))

    expect(variable.shape.shape).to eq([2, 3])
    expect(variable.data_type).to eq(:uint8)
  end

  it "may be a static shape" do
    expect(tf.reshape(grid, tensor([3, 2])).shape.shape).to eq([3, 2])
  end

  it "is refused for a constant of another size" do
    expect { c(grid, shape: [4]) }.to raise_value_error(/cannot reshape/)
  end

  it "is never turned into Arrays if it is large" do
    table = tensor(shape: [5000, 2])
    # The first use allocates caches.
    tf.gradients(tf.variable(table) * table, tf.trainable_variables)

    before = GC.stat(:total_allocated_objects)
    weights = tf.variable(table)
    tf.gradients(tf.reduce_sum(weights * table), [weights])
    tf.group([weights.assign(table), tf.global_variables_initializer])
    expect(GC.stat(:total_allocated_objects) - before).to be < 5000
  end

  it "is written to pbtxt as an Array of the same values is" do
    values = Array.new(2000) { |index| index * 0.5 }
    from_tensor = in_another_graph { TensorStream::Pbtext.new.get_string(c(tensor(values))) }
    from_array = in_another_graph { TensorStream::Pbtext.new.get_string(c(values)) }

    expect(from_tensor).to include("tensor_content")
    expect(from_tensor[/tensor_content.*/]).to eq(from_array[/tensor_content.*/])
  end

  %i[ruby_evaluator rust_evaluator].each do |evaluator|
    context "on the #{evaluator}" do
      let(:session) { tf.session(evaluator) }

      it "is independent of its source" do
        constant = c(grid)
        grid[0, 0] = 9

        expect(session.run(constant)).to eq([[1, 2, 3], [4, 5, 6]])
      end

      it "is independent of its Numo source, and of what is fetched" do
        array = Numo::Int32[1, 2]
        constant = c(array)
        array[0] = 9
        session.run(constant)[0] = 9

        expect(session.run(constant)).to eq([1, 2])
      end

      it "takes a type and a shape" do
        expect(session.run(c(grid, dtype: :int32, shape: [3, 2]) + 0)).to eql([[1, 2], [3, 4], [5, 6]])
        expect(session.run(c(tensor(2), dtype: :float32, shape: [2]) + 0)).to eql([2.0, 2.0])
      end

      it "may be a row of an Array" do
        expect(session.run(tf.identity([grid[1], grid[0]]))).to eq([[4, 5, 6], [1, 2, 3]])
      end

      it "may be an operand" do
        expect(session.run(tf.matmul(c([[1.0, 1.0]]), grid))).to eq([[5, 7, 9]])
        expect(session.run(c([1.0]) * Numo::DFloat[0.5])).to eq([0.5])
        expect(session.run(c([1, 3]) * tensor([0.5, 0.5]))).to eq([0.5, 1.5])
        expect(session.run(c([1, 3]) < Numo::Int64[2, 2])).to eq([true, false])
      end

      it "may be axes or indices" do
        expect(session.run(tf.reduce_sum(grid, tensor([1])))).to eq([6, 15])
        expect(session.run(tf.gather(grid, Numo::Int64[1]))).to eq([[4, 5, 6]])
      end

      it "initializes a variable" do
        variables = [
          tf.variable(grid),
          tf.get_variable("a", initializer: grid),
          tf.get_variable("b", initializer: tf.constant_initializer(grid))
        ]

        expect(started(evaluator).run(variables)).to all(eq(grid.to_a))
      end

      it "is assigned to a variable" do
        variable = tf.variable(grid)
        session.run(tf.global_variables_initializer)
        session.run(variable.assign(Numo::Int32.ones(2, 3)))
        session.run(variable.assign_add(grid))

        expect(session.run(variable)).to eql([[2.0, 3.0, 4.0], [5.0, 6.0, 7.0]])
      end

      it "survives YAML" do
        tf.add(grid, grid, name: "twice")
        text = TensorStream::Yaml.new.get_string(tf.get_default_graph)
        loaded = TensorStream::YamlLoader.new(TensorStream::Graph.create_default).load_from_string(text)

        expect(session.run(loaded["twice"])).to eq([[2, 4, 6], [8, 10, 12]])
      end
    end
  end
end
