# frozen_string_literal: true

require "pathname"

RSpec.describe "choosing what to restore" do
  include Graphs

  include_context "with files"

  let(:session) { tf.session }

  def saver(...) = TensorStream::Train::Saver.new(...)

  {yaml: ".ckpt", safetensors: ".safetensors"}.each do |format, ending|
    context "as #{format}" do
      let!(:w) { tf.variable(0, name: "w") }

      before do
        [0, 10, 20].each do |global_step|
          session.run(w.assign(global_step))
          saver.save(session, folder, format:, global_step:)
        end
        session.run(w.assign(-1))
      end

      # The variable holds the number of the step that was restored.
      def restored_step(path, **options)
        saver.restore(session, path, **options)
        w.read_value
      end

      it "restores the step of a file's path" do
        expect(restored_step(scratch("model-10-#{ending}"))).to eq(10)
        expect(restored_step(Pathname(scratch("model-0-#{ending}")))).to eq(0)
      end

      it "restores the step of a path as TensorFlow spells it" do
        expect(restored_step(scratch("model-10"))).to eq(10)
      end

      it "restores a file that was copied to another name" do
        FileUtils.cp(scratch("model-0-#{ending}"), scratch("best#{ending}"))

        expect(restored_step(scratch("best#{ending}"))).to eq(0)
      end

      it "restores the latest step for the path of model.meta" do
        expect(restored_step(scratch("model.meta"))).to eq(20)
      end

      it "restores the step that is asked for, and by default the latest" do
        expect(restored_step(folder, step: 10)).to eq(10)
        expect(restored_step(folder, step: 0)).to eq(0)
        expect(restored_step(folder, step: nil)).to eq(20)
      end

      it "refuses a step that is no Integer, or is not the file's" do
        expect { restored_step(folder, step: "10") }.to raise_value_error(/must be an Integer/)
        expect { restored_step(scratch("model-10-#{ending}"), step: 20) }
          .to raise_value_error(/not the file of that step/)
      end

      [true, false].each do |strict|
        it "refuses a path with no checkpoint, with strict: #{strict}" do
          Dir.mkdir(scratch("empty"))
          ["empty", "modle", "model-5-#{ending}", "model.yaml"].each do |name|
            expect { restored_step(scratch(name), strict:) }.to raise_value_error(/no checkpoint at .*#{name}/)
          end
        end

        it "refuses a step that was never saved, with strict: #{strict}" do
          expect { restored_step(folder, step: 5, strict:) }.to raise_value_error(/no checkpoint of step 5/)
        end

        it "refuses a checkpoint that matches no variable, with strict: #{strict}" do
          other = saver([tf.variable(1, name: "other")])

          expect { other.restore(session, folder, strict:) }
            .to raise_value_error(/matches no variable; it holds w, and the saver has other/)
        end
      end

      it "refuses a checkpoint that lacks a variable, and changes nothing" do
        tf.variable(1, name: "added")

        expect { restored_step(folder) }.to raise_value_error(/no value for added.*strict: false/)
        expect(w.read_value).to eq(-1)
      end

      it "restores the rest with strict: false" do
        added = tf.variable(1, name: "added")

        expect(restored_step(folder, strict: false)).to eq(20)
        expect(added).not_to be_initialized
      end

      it "needs only the saver's own variables" do
        tf.variable(1, name: "added")
        saver([w]).restore(session, folder)

        expect(w.read_value).to eq(20)
      end

      it "restores a variable that is listed by its op" do
        saver([w.op]).restore(session, folder)

        expect(w.read_value).to eq(20)
      end

      it "restores the listed variables, though another graph is the default" do
        TensorStream::Graph.create_default
        namesake = tf.variable(0, name: "w")
        saver([w]).restore(session, folder)

        expect(w.read_value).to eq(20)
        expect(namesake).not_to be_initialized
      end

      %i[rust_evaluator ruby_evaluator].each do |evaluator|
        context "with the restore op, on the #{evaluator}" do
          let(:data_file) { scratch("model-10-#{ending}") }

          define_method(:run_restore) { |path, *names| tf.session(evaluator).run(op(:restore_ts, path, *names)) }

          it "restores the variables that it names" do
            run_restore(data_file, "w")

            expect(w.read_value).to eq(10)
          end

          it "refuses a missing file" do
            expect { run_restore(scratch("modle#{ending}"), "w") }.to be_refused(/no checkpoint/)
          end

          it "refuses a variable that the file lacks" do
            tf.variable(1, name: "added")

            expect { run_restore(data_file, "w", "added") }.to be_refused(/no value for added/)
          end

          it "refuses a name that is no variable's" do
            expect { run_restore(data_file, "w", "typo") }.to be_refused(/no variable typo/)
          end
        end
      end
    end
  end

  describe "a saver's list" do
    it "refuses a tensor that is no variable, which it could not save" do
      w = tf.variable(1.0)

      expect { saver([w, w * 2.0]) }.to raise_value_error(/must be an Array of variables/)
    end

    it "refuses variables of two graphs" do
      first = tf.variable(1.0)
      TensorStream::Graph.create_default

      expect { saver([first, tf.variable(1.0)]) }.to raise_value_error(/several graphs/)
    end
  end

  describe "the freezer" do
    let!(:w) { tf.variable(3.0, name: "w") }

    def freeze_folder = TensorStream::Freezer.new.convert(session, folder, scratch("frozen.yaml"))

    it "refuses a folder with no checkpoint" do
      expect { freeze_folder }.to raise_value_error(/no checkpoint/)
    end

    it "refuses a checkpoint with no graph" do
      saver.save(started, folder, write_meta_graph: false)

      expect { freeze_folder }.to raise_value_error(/no .*model\.yaml/)
    end

    it "refuses a checkpoint that lacks a variable of the model, and writes nothing" do
      tf.add(w, tf.variable(1.0, name: "bias"))
      saver([w]).save(started, folder)

      expect { freeze_folder }.to raise_value_error(/bias has no value/)
      expect(File).not_to exist(scratch("frozen.yaml"))
    end

    it "does without an optimizer's slots" do
      TensorStream::Train::AdamOptimizer.new.minimize(tf.square(w, name: "loss"))
      saver([w]).save(started, folder)
      freeze_folder

      frozen = TensorStream::YamlLoader.new(tf.graph).load_from_file(scratch("frozen.yaml"))

      expect(session.run(frozen["loss"])).to eq(9.0)
    end
  end
end
