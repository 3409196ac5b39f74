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

      def restored(path, **options) = saver.restore(session, path, **options).then { w.read_value }

      it "restores the step of a file's path" do
        FileUtils.cp(scratch("model-0-#{ending}"), scratch("best#{ending}"))
        paths = [scratch("model-10-#{ending}"), Pathname(scratch("model-0-#{ending}")), scratch("model-10"), scratch("best#{ending}"), scratch("model.meta")]
        expect(paths.map { |path| restored(path, strict: true) }).to eq([10, 0, 10, 0, 20])
      end

      it "restores the step that is asked for" do
        expect([10, 0, nil].map { |step| restored(folder, step:) }).to eq([10, 0, 20])
      end

      it "refuses a step that is no Integer, or is not the file's" do
        expect { restored(folder, step: "10") }.to raise_error(TensorStream::ValueError, /must be an Integer/)
        expect { restored(scratch("model-10-#{ending}"), step: 20) }.to raise_error(TensorStream::ValueError, /not the file of that step/)
      end

      it "warns where there is no checkpoint, and raises if strict" do
        Dir.mkdir(scratch("empty"))
        [*["empty", "missing", "model-5-#{ending}", "model.yaml"].map { |name| [scratch(name), nil] }, [folder, 5]].each do |path, step|
          expect(warnings { expect(restored(path, step:)).to eq(-1) }).to match([a_string_including("no checkpoint", path)])
          expect { restored(path, step:, strict: true) }.to raise_error(TensorStream::ValueError, /no checkpoint/)
        end
      end

      it "warns of a checkpoint that matches no variable, and raises if strict" do
        other = saver([tf.variable(1, name: "other")])
        expect(warnings { other.restore(session, folder) }).to match([/matches no variable; it holds w, and the saver has other/])
        expect { other.restore(session, folder, strict: true) }.to raise_error(TensorStream::ValueError, /matches no variable/)
      end

      it "raises for a variable left unset only if strict, and then changes nothing" do
        tf.variable(1, name: "added")
        expect { restored(folder, strict: true) }.to raise_error(TensorStream::ValueError, /no value for added/)
        expect(w.read_value).to eq(-1)
        expect(warnings { expect(restored(folder)).to eq(20) }).to eq([])
        expect { saver([w]).restore(session, folder, strict: true) }.not_to raise_error
      end
    end
  end
end
