# frozen_string_literal: true

require "json"
require_relative "../fixtures/checkpoints/scoped_programs"

RSpec.describe "checkpoints with the names of version 0.1.0", numerics: :tensorflow do
  include Graphs

  include_context "with files"

  let(:recorded) { JSON.parse(File.read(fixture("checkpoints/0.1.0_scopes/values.json"))) }
  let(:session) { tf.session }

  def saver = TensorStream::Train::Saver.new

  %i[yaml safetensors].each do |format|
    context "as #{format}" do
      define_method(:checkpoint) { |name| fixture("checkpoints/0.1.0_scopes/#{name}_#{format}") }

      ScopedPrograms::ALL.each do |name|
        it "restores every variable, slot and beta power of #{name}" do
          trainers = ScopedPrograms.public_send(name)
          saver.restore(session, checkpoint(name))

          expect(ScopedPrograms.state(trainers)).to eq(recorded.dig(name, "state"))
        end

        it "keeps what was merged in #{name} apart from then on" do
          trainers = ScopedPrograms.public_send(name)
          saver.restore(session, checkpoint(name))
          session.run(trainers.first.step)
          saver.save(session, folder, format:, write_meta_graph: false)
          state = ScopedPrograms.state(trainers)
          untrained_slots = state.last.except("variables")

          expect(untrained_slots).to eq(recorded.dig(name, "state").last.except("variables"))

          TensorStream::Graph.create_default
          trainers = ScopedPrograms.public_send(name)
          saver.restore(tf.session, folder)

          expect(ScopedPrograms.state(trainers)).to eq(state)
        end
      end

      # The trainers whose single steps 0.1.0 got right. It stepped the others' merged or reused variables twice.
      {"nested" => [0, 1], "scoped_optimizers" => [0, 1], "filtered" => [1]}.each do |name, comparable|
        it "takes the next steps of #{name} as 0.1.0 did" do
          values = ScopedPrograms.next_values(ScopedPrograms.public_send(name), session, checkpoint(name))
          recorded_values = recorded.dig(name, "next")

          expect(values.values_at(*comparable)).to be_values(recorded_values.values_at(*comparable))
        end
      end

      it "restores the model alone, with no optimizer built" do
        w = tf.variable_scope("gen") { tf.variable_scope("g2") { tf.get_variable("w", shape: [2, 2]) } }
        saver.restore(session, checkpoint("nested"))

        expect(w.read_value).to eq(recorded.dig("nested", "state", 1, "variables", 1))
      end

      it "does not fall back on an old name in a new checkpoint" do
        tf.variable_scope("h") { tf.variable(5.0, name: "w") }
        saver.save(started, folder, format:)
        nested = tf.variable_scope("gen") { tf.variable_scope("h") { tf.variable(1.0, name: "w") } }

        expect { saver.restore(started, folder) }.to raise_value_error(/no value for #{nested.name}/)
      end
    end
  end
end
